#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>

namespace astra {

/// A queue that allocates nothing while it holds `kInline` items. Most of a large job's queues hold
/// one.
template <class T, std::size_t kInline = 1>
class Fifo {
 public:
  bool empty() const { return head_ == items_.size(); }
  std::size_t size() const { return items_.size() - head_; }
  T& operator[](std::size_t index) { return items_[head_ + index]; }
  T& front() { return items_[head_]; }

  void push(const T& item) { items_.push_back(item); }

  T pop() {
    const T item = items_[head_++];
    if (2 * head_ >= items_.size()) {
      items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(head_));
      head_ = 0;
    }
    return item;
  }

 private:
  boost::container::small_vector<T, kInline> items_;
  std::size_t head_ = 0;
};

}  // namespace astra
