#include <gtest/gtest.h>

#include "system/core/event_queue.h"
#include "tests/support.h"

namespace astra::test {
namespace {

TEST(Units, OverflowIsAnError) {
  EXPECT_THROW(seconds(1e7), InputError);
  EXPECT_THROW(seconds(9e6) + seconds(9e6), InputError);
  EXPECT_THROW(seconds(1) * 10'000'000, InputError);
  EXPECT_EQ(Bytes(50'000) / gigabits_per_second(400), microseconds(1));
}

/// Schedules follow-ups from inside its events, and logs each event as (time, order of scheduling).
class Spawner final : public EventHandler {
 public:
  Spawner(EventQueue& queue, int horizon) : queue_(queue), horizon_(horizon) {}

  void spawn() {
    queue_.schedule(queue_.now() + Time(dice_.between(0, horizon_)), *this, scheduled++);
  }
  void on_event(std::uint64_t order) override {
    log.emplace_back(queue_.now(), order);
    if (scheduled < 20'000) spawn();
  }

  std::uint64_t scheduled = 0;
  std::vector<std::pair<Time, std::uint64_t>> log;

 private:
  EventQueue& queue_;
  int horizon_;
  Dice dice_{1};
};

TEST(EventQueue, RunsByTimeAndThenByOrderOfScheduling) {
  for (const int horizon : {0, 3, 300, 30'000}) {
    EventQueue queue;
    Spawner spawner(queue, horizon);
    for (int i = 0; i < 3000; ++i) spawner.spawn();
    queue.run();
    EXPECT_EQ(spawner.log.size(), spawner.scheduled);
    EXPECT_TRUE(std::ranges::is_sorted(spawner.log));
  }
}

}  // namespace
}  // namespace astra::test
