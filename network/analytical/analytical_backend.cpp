#include "network/analytical/analytical_backend.h"

#include <optional>

#include "network/analytical/collective_times.h"

namespace astra {
namespace {

class AnalyticalBackend final : public NetworkBackend {
 public:
  explicit AnalyticalBackend(const BackendContext& context)
      : queue_(context.queue),
        prices_(own_prices_.emplace(context.topology, context.planner, context.exact)) {}
  AnalyticalBackend(CollectiveTimes& prices, EventQueue& queue) : queue_(queue), prices_(prices) {}

  bool models_contention() const override { return false; }

  Time time_alone(const Operation& operation) override { return prices_.time_of(operation); }

  bool prepare(const std::vector<Operation>& operations, bool may_fold) override {
    for (const Operation& operation : operations) times_.push_back(time_alone(operation));
    return may_fold;
  }

  void start(int operation, int /*group*/, EventHandler& done, std::uint64_t token) override {
    queue_.schedule(queue_.now() + times_[operation], done, token);
  }

 private:
  EventQueue& queue_;
  std::optional<CollectiveTimes> own_prices_;
  CollectiveTimes& prices_;
  std::vector<Time> times_;
};

}  // namespace

std::unique_ptr<NetworkBackend> make_analytical_backend(const BackendContext& context) {
  warn_of_loss(context.topology, context.notes);
  return std::make_unique<AnalyticalBackend>(context);
}

std::unique_ptr<NetworkBackend> analytical_backend_on(CollectiveTimes& prices, EventQueue& queue) {
  return std::make_unique<AnalyticalBackend>(prices, queue);
}

}  // namespace astra
