#include <fmt/core.h>

#include <cmath>

#include "astra/report/text/text_output.h"
#include "astra/tools/run/reports/report.h"

namespace astra {
namespace {

/// The order of SimAI's columns.
constexpr std::array kColumns{Pass::kForward, Pass::kWeightGradient, Pass::kInputGradient};

class EndToEndWriter {
 public:
  EndToEndWriter(const RunResult& run, const std::string& name)
      : result_(run), run_(csv_text(name)), brief_(run.is_formula()) {}

  std::string write() && {
    write_summary();
    constexpr std::size_t kUsualLine = 200;
    text_.reserve(kUsualLine * result_.layers.size());
    text_ += "layer_name," + run_ +
             ",fwd compute,wg compute,ig compute,fwd exposed comm,wg exposed comm,ig exposed comm,"
             "fwd total comm,algbw,busbw,wg total comm,algbw,busbw,ig total comm,algbw,busbw";
    text_ += brief_ ? "\n" : ",workload finished at\n";
    LayerResult sum{"SUM"};
    for (const LayerResult& layer : result_.layers) {
      write_layer(layer, true);
      for (const Pass pass : kColumns) sum[pass] += layer[pass];
    }
    if (brief_) return std::move(text_);
    write_layer(sum, false);
    text_ += "total exposed comm";
    write_time(exposed());
    text_ += ",total comp";
    write_time(result_.summary()[Cause::kCompute]);
    text_ += ",total time";
    write_time(result_.total);
    return std::move(text_ += '\n');
  }

 private:
  Time tensor_parallel() const {
    return result_.summary()[Cause::kTp] + result_.summary()[Cause::kCp];
  }

  /// As SimAI counts it: without the pipeline's messages.
  Time exposed() const {
    const Ledger& ledger = result_.summary();
    return ledger.total() - ledger[Cause::kCompute] - ledger[Cause::kBubble] - ledger[Cause::kPp];
  }

  void write_summary() {
    const Ledger& ledger = result_.summary();
    text_ =
        "File name, Expose DP comm, Expose DP_EP comm, Expose TP comm, Expose_EP_comm, "
        "Expose_PP_comm, bubble time, total comp, total exposed comm, Total time\n" +
        run_;
    for (const Time part :
         {ledger[Cause::kDp], ledger[Cause::kDpEp], tensor_parallel(), ledger[Cause::kEp],
          ledger[Cause::kPp], ledger[Cause::kBubble], ledger[Cause::kCompute], exposed()}) {
      text_ += fmt::format(", {:.0f} ({:.2f}%)", in_microseconds(part),
                           100 * (part / std::max(result_.total, Time(1))));
    }
    text_ += fmt::format(", {:.0f}\n", in_microseconds(result_.total));
  }

  void write_layer(const LayerResult& layer, bool is_row) {
    text_.append(csv_text(layer.name)).append(",").append(run_);
    for (const Pass pass : kColumns) write_time(layer[pass].compute);
    for (const Pass pass : kColumns) write_time(layer[pass].exposed);
    for (const Pass pass : kColumns) {
      write_time(layer[pass].transfer);
      if (is_row) {
        write_bandwidth(layer[pass].algorithm_bandwidth());
        write_bandwidth(layer[pass].bus_bandwidth());
      } else {
        text_ += ",NONE,NONE";
      }
    }
    if (is_row && !brief_) write_time(result_.total);
    text_ += '\n';
  }

  /// Writes `digits` / 10^`decimals`. From an integer that is many times faster than from a double,
  /// and a file has tens of thousands of numbers.
  void write_decimal(std::int64_t digits, int decimals) {
    if (digits == 0) {
      text_.append(",0.000000", decimals == 0 ? 2 : 3 + decimals);
      return;
    }
    std::array<char, 32> buffer;
    char* start = buffer.end();
    for (int place = 0; digits > 0 || place <= decimals; ++place, digits /= 10) {
      if (place == decimals && place > 0) *--start = '.';
      *--start = static_cast<char>('0' + digits % 10);
    }
    *--start = ',';
    text_.append(start, buffer.end() - start);
  }

  void write_time(Time time) {
    constexpr std::int64_t kTicks = microseconds(1).count();
    write_decimal(brief_ ? (time.count() + kTicks / 2) / kTicks : time.count(), brief_ ? 0 : 6);
  }

  void write_bandwidth(double bytes_per_second) {
    write_decimal(std::llround(bytes_per_second / kGibibyte * (brief_ ? 1e2 : 1e6)),
                  brief_ ? 2 : 6);
  }

  const Result& result_;
  std::string run_;
  bool brief_;
  std::string text_;
};

}  // namespace

std::string end_to_end_csv(const RunResult& run, const std::string& name) {
  return EndToEndWriter(run, name).write();
}

}  // namespace astra
