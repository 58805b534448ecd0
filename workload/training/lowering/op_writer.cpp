#include "workload/training/lowering/op_writer.h"

#include <algorithm>

#include "system/program/exchange.h"

namespace astra {

OpWriter::OpWriter(const Training& training, Program& program)
    : training_(training), program_(program) {
  for (int axis = 0; axis < kAllAxes; ++axis)
    add_stream(training.communicator(static_cast<Axis>(axis)));
}

int OpWriter::add_stream(const Communicator& groups) {
  program_.communicators.push_back(groups);
  return static_cast<int>(program_.communicators.size()) - 1;
}

int OpWriter::stream_for(Axis axis, const Communicator& groups) {
  const int own = static_cast<int>(axis);
  return program_.communicators[own] == groups ? own : add_stream(groups);
}

int OpWriter::stream_of(Queue queue) {
  const auto [entry, is_new] = queues_.try_emplace(queue);
  if (is_new) {
    entry->second =
        add_stream({.worker = queue == Queue::kCopies ? Worker::kOffload : Worker::kHost});
  }
  return entry->second;
}

int OpWriter::load_entry(const std::vector<double>& load) {
  auto found = std::ranges::find(loads_, &load);
  if (found == loads_.end()) {
    found = loads_.insert(found, &load);
    program_.loads.push_back(load);
  }
  return static_cast<int>(found - loads_.begin());
}

void OpWriter::run(Block& block, const Action& action) {
  const std::optional<Transfer>& transfer = action.transfer;
  if (transfer && action.overlapped) communicate(block, *transfer, label_of(action), true);
  compute(block, action);
  if (!transfer) return;
  if (action.overlapped) {
    block.emplace_back(Await{static_cast<int>(transfer->axis)});
  } else {
    communicate(block, *transfer, label_of(action), false);
  }
}

void OpWriter::compute(Block& block, const Action& action) {
  if (action.compute.is_zero()) return;
  const int load = action.load ? load_entry(*action.load) : kNoEntry;
  const Label label = label_of(action);
  Compute* last = block.empty() ? nullptr : std::get_if<Compute>(&block.back());
  if (last != nullptr && *last == Compute{last->duration, label, load}) {
    last->duration += action.compute;
  } else {
    block.emplace_back(Compute{action.compute, label, load});
  }
}

void OpWriter::communicate(Block& block, const Transfer& transfer, const Label& label,
                           bool background, std::optional<int> stream) {
  block.emplace_back(Communicate{transfer.collective, transfer.size,
                                 stream.value_or(static_cast<int>(transfer.axis)), label,
                                 background, background ? training_.gpu_share(transfer) : 0,
                                 exchange_entry(program_, transfer.exchange)});
}

void OpWriter::run_beside(Block& block, Queue queue, Time duration, const Label& label) {
  if (duration.is_zero()) return;
  const int stream = stream_of(queue);
  block.insert(block.begin(), Compute{duration, label, kNoEntry, stream});
  block.emplace_back(Await{stream});
}

void OpWriter::wait_for(Block& block, Queue queue, Time duration, const Label& label) {
  if (duration.is_zero()) return;
  const int stream = stream_of(queue);
  block.emplace_back(Compute{duration, label, kNoEntry, stream});
  block.emplace_back(Await{stream});
}

}  // namespace astra
