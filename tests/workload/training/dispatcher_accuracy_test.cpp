// The dispatchers' constants against their libraries' published figures.

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "system/input/table/csv_table.h"
#include "tests/support.h"
#include "workload/training/experts/dispatcher.h"

namespace astra::test {
namespace {

/// One run of a library's own benchmark, which has a hidden size of 7,168 and 8 experts a token.
struct DispatchRun {
  Dispatcher dispatcher;
  std::string gpu;
  int ep;
  int domain;
  int tokens;
  TokenChoice choice;
  bool combines;
  bool fp8;
  int sms;

  double token_bytes() const { return fp8 ? 7168 + 7168 / 128 * 4 : 2 * 7168; }

  double predicted_us() const {
    const Topology cluster = topology(fmt::format(
        R"({{"fabric": "rail-optimized", "gpu": "{}", "gpus": {}, "gpus_per_node": {},
             "routing": "spray", "nic": {{"bandwidth": "400Gbps"}}}})",
        gpu, ep, domain));
    const Exchange exchange{
        .direction = combines ? Exchange::Direction::kCombine : Exchange::Direction::kDispatch,
        .kernels = traits_of(dispatcher).kernels,
        .processors = sms,
        .choice = choice,
        .token_bytes = token_bytes()};
    Program program{
        .ranks_per_stage = ep, .communicators = {{Cause::kEp, 1, ep}}, .layers = {"moe"}};
    Communicate op{Collective::kAllToAll, Bytes::nearest(token_bytes() * tokens * choice.top_k), 0};
    op.exchange = exchange_entry(program, std::make_shared<const Exchange>(exchange));
    program.stages = {program.add({op})};
    Notes notes;
    return in_microseconds(simulate(program, cluster, {.backend = "analytical"}, notes).total);
  }
};

class DispatcherAccuracy : public testing::Test {
 protected:
  void SetUp() override {
    if (shared_folder().empty()) GTEST_SKIP() << "needs the measured timings";
  }

  static void for_each_row(const std::string& name, std::string_view column,
                           const std::function<void(const CsvCells&)>& use) {
    Notes notes;
    const CsvTable table =
        read_csv_table(read_text_file(shared_folder() / "measured" / name), {column}, notes);
    for (const CsvTable::Row& row : table.rows) use(CsvCells(table, row));
  }
  static double figure(const CsvCells& cells, std::string_view column) {
    return cells.number(column, 0, 1e9).value();
  }
  static int count(const CsvCells& cells, std::string_view column) {
    return cells.integer(column, 0, 1 << 30).value();
  }

  void compare(const std::string& set, const DispatchRun& run, double measured_us) {
    errors_[set].push_back(std::abs(run.predicted_us() / measured_us - 1));
  }
  void expect_error(const std::string& set, std::size_t rows, double most) {
    double sum = 0;
    for (const double error : errors_[set]) sum += error;
    EXPECT_EQ(errors_[set].size(), rows) << set;
    EXPECT_LT(sum / static_cast<double>(rows), most) << set;
  }

 private:
  std::map<std::string, std::vector<double>> errors_;
};

TEST_F(DispatcherAccuracy, AgainstTheLibrariesOwnTables) {
  for_each_row("dispatch.csv", "library", [&](const CsvCells& cells) {
    const bool is_hybrid = cells.text("library") == "hybridep";
    const bool fp8 = cells.text("dtype") == "fp8";
    // Megatron runs HybridEP in 16 bits only, and the copies of its interface count as compute.
    if (cells.text("mode") != "normal" || cells.text("library") == "deepep-v2" ||
        (is_hybrid && (fp8 || cells.text("timing") != "kernel"))) {
      return;
    }
    const int ep = count(cells, "ep");
    const int domain = count(cells, "nvlink_ranks");
    const int nodes = ep / domain;
    // DeepEP's first table has its benchmark's defaults: 24 SMs, and at most four nodes a token.
    const bool is_first = cells.text("sms").empty();
    const DispatchRun run{
        is_hybrid ? Dispatcher::kHybridEp : Dispatcher::kDeepEp,
        std::string(cells.text("gpu")),
        ep,
        domain,
        count(cells, "tokens_per_rank"),
        is_first ? TokenChoice{256, 8, nodes, std::min(nodes, 4)} : TokenChoice{8 * ep, 8},
        cells.text("op") == "combine",
        fp8,
        is_first ? 24 : count(cells, "sms")};
    // The bandwidths count a token once for each rank or node that it reaches, with its own.
    const int holders = cells.text("bandwidth_link") == "nvlink" ? ep : nodes;
    const double bytes = run.tokens * run.token_bytes() * holders * run.choice.reach(1.0 / holders);
    compare(std::string(cells.text("library")), run, bytes / figure(cells, "bandwidth_gb_s") / 1e3);
  });
  expect_error("deepep-v1", 59, 0.085);
  expect_error("hybridep", 40, 0.06);
}

TEST_F(DispatcherAccuracy, DeepEpByTokensAndSms) {
  for_each_row("kernels/h100_deepep_normal.csv", "node_num", [&](const CsvCells& cells) {
    const int nodes = count(cells, "node_num");
    for (const std::string op : {"dispatch", "combine"}) {
      const DispatchRun run{Dispatcher::kDeepEp,
                            "H100",
                            8 * nodes,
                            8,
                            count(cells, "num_token"),
                            {256, 8, nodes, std::min(nodes, 4)},
                            op == "combine",
                            op == "dispatch",
                            count(cells, op + "_sms")};
      // Eight nodes reach a third of the NICs' rate there, which DeepEP's own table contradicts.
      if (nodes == 8) return;
      compare("all", run, figure(cells, op + "_transmit_us") + figure(cells, op + "_notify_us"));
    }
  });
  expect_error("all", 598, 0.13);
}

/// TensorRT-LLM's kernels are of HybridEP's kind, and give it the latency that its table lacks.
TEST_F(DispatcherAccuracy, HybridEpAgainstAnotherLibraryOnNvl72) {
  for_each_row("kernels/gb200_nvl72_moe_alltoall.csv", "op_name", [&](const CsvCells& cells) {
    const int ep = count(cells, "moe_ep_size");
    if (cells.text("moe_dtype") != "bfloat16" || cells.text("op_name") == "alltoall_prepare" ||
        ep < 8) {
      return;
    }
    // Its routing gives each of a token's experts to another rank.
    const DispatchRun run{Dispatcher::kHybridEp,
                          "GB200",
                          ep,
                          ep,
                          count(cells, "num_tokens"),
                          {ep, 8},
                          cells.text("op_name") == "alltoall_combine",
                          false,
                          32};
    compare("all", run, figure(cells, "time_us"));
  });
  expect_error("all", 240, 0.13);
}

}  // namespace
}  // namespace astra::test
