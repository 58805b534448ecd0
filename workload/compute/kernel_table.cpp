#include "workload/compute/kernel_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace astra {
namespace {

constexpr auto kTablePrecisions =
    std::to_array<Named<Precision>>({{"bf16", Precision::kBf16},
                                     {"bfloat16", Precision::kBf16},
                                     {"fp16", Precision::kFp16},
                                     {"float16", Precision::kFp16},
                                     {"fp8", Precision::kFp8},
                                     {"fp8-block", Precision::kFp8Block},
                                     {"fp8_block", Precision::kFp8Block},
                                     {"mxfp8", Precision::kMxfp8},
                                     {"nvfp4", Precision::kNvfp4}});

/// The columns that may hold a row's time, with their unit in µs.
constexpr auto kTimeColumns = std::to_array<Named<double>>(
    {{"time_us", 1}, {"latency_us", 1}, {"time_ms", 1e3}, {"latency_ms", 1e3}, {"latency", 1e3}});

/// A row's cells, which are refused if they are needed and absent.
struct KernelCells : CsvCells {
  const Accelerator& gpu;

  double size(std::string_view column, std::optional<int> usual = {}) const {
    constexpr int kLargest = 1 << 22;
    const std::optional<int> given = integer(column, usual == 0 ? 0 : 1, kLargest);
    if (given || usual) return given ? *given : *usual;
    throw InputError(location(), fmt::format("this kernel has no {}; give it", column));
  }

  std::optional<Time> duration(std::string_view column, double unit_us) const {
    const auto given = number(column, 1e-2 / unit_us, 1e9 / unit_us);
    return given ? std::optional(microseconds(*given * unit_us)) : std::nullopt;
  }

  Precision precision(std::string_view column) const {
    if (text(column).empty()) return Precision::kBf16;
    return choose(kTablePrecisions, text(column), column, location());
  }
};

/// Under a causal mask, and within a `window` unless that is 0.
FusedAttention causal_attention(double heads, double length, double window, double width,
                                Precision precision) {
  const double seen = window > 0 ? std::min(window, length) : length;
  return {heads, length, seen - seen * (seen - 1) / (2 * length), width,
          format_of(precision).is_quantised()};
}

/// Empty for a row that training has no use for.
using RowReading = std::optional<KernelRow>;

RowReading read_plain_kernel(const KernelCells& cells) {
  enum class Kind : std::uint8_t { kGemm, kGrouped, kAttention, kBackward };
  static constexpr auto kKinds =
      std::to_array<Named<Kind>>({{"gemm", Kind::kGemm},
                                  {"grouped-gemm", Kind::kGrouped},
                                  {"attention", Kind::kAttention},
                                  {"attention-backward", Kind::kBackward}});
  const std::string_view name = cells.text("kernel");
  const Kind kind = name.empty() ? Kind::kGemm : choose(kKinds, name, "kernel", cells.location());
  const Precision precision = cells.precision(cells.text("dtype").empty() ? "precision" : "dtype");
  const double batch = cells.size("batch", 1);
  if (kind == Kind::kGemm || kind == Kind::kGrouped) {
    return KernelRow{.gemms = {{cells.size("m"), cells.size("n"), cells.size("k"), batch, precision,
                                2, kind == Kind::kGrouped}}};
  }
  const double head = cells.size("head_dim");
  return KernelRow{.attention = causal_attention(
                       batch * cells.size("heads"), cells.size("seq"), cells.size("window", 0),
                       head + cells.size("value_dim", static_cast<int>(head)), precision),
                   .backward = kind == Kind::kBackward};
}

// aiconfigurator times whole modules of an inference engine. What each runs besides our kernel is
// known from its collectors; the passes over memory and the launches that this takes were fitted
// to its tables together with the kernels' constants.

/// A linear layer, which first quantises its 16-bit input.
RowReading read_linear_module(const KernelCells& cells) {
  const Gemm gemm{cells.size("m"), cells.size("n"), cells.size("k"), 1,
                  cells.precision("gemm_dtype")};
  const NumberFormat format = format_of(gemm.precision);
  KernelRow row{.gemms = {gemm}};
  if (!format.is_quantised()) return row;
  // A scale for the whole tensor takes a pass of its own to find. GPUs that have microscaling cast
  // with other kernels.
  using Cost = std::pair<double, double>;
  const bool newer = cells.gpu.fp4_tflops > 0;
  const Cost by_tensor = newer ? Cost{2.5, 12} : Cost{2.2, 9};
  const Cost by_blocks = format.bits == 4 ? Cost{1.6, 8} : newer ? Cost{1, 3.5} : Cost{1.5, 2};
  const auto [passes, launch_us] = format.scales_blocks ? by_blocks : by_tensor;
  row.other_bytes = passes * gemm.m * gemm.k * (2 + format.bytes());
  row.other_us = launch_us;
  return row;
}

constexpr double kAttentionSetUpUs = 7;

/// TensorRT-LLM's first rotates the queries and keys, and fills a cache of keys and values.
RowReading read_attention_module(const KernelCells& cells) {
  const double heads = cells.size("num_heads");
  const double head = cells.size("head_dim");
  const double batch = cells.size("batch_size");
  const double length = cells.size("isl");
  KernelRow row{.attention = causal_attention(batch * heads, length, cells.size("window_size", 0),
                                              2 * head, cells.precision("attn_dtype")),
                .other_us = 2.3};
  if (cells.text("kernel_source") != "torch_flow") return row;
  const double vectors = heads + 2 * cells.size("num_key_value_heads", static_cast<int>(heads));
  row.other_bytes = batch * length * (3 * vectors * head + 1100 * heads);
  row.other_us = kAttentionSetUpUs;
  return row;
}

/// DeepSeek-V3's heads. With a cache in FP8 it quantises all operands, and multiplies in FP8.
RowReading read_latent_module(const KernelCells& cells) {
  const FusedAttention attention =
      causal_attention(cells.size("batch_size") * cells.size("num_heads"), cells.size("isl"), 0,
                       192 + 128, cells.precision("kv_cache_dtype"));
  return KernelRow{
      .attention = attention,
      .other_bytes = attention.heads * attention.queries * (attention.fp8 ? 2400 : 512),
      .other_us = kAttentionSetUpUs};
}

std::vector<Gemm> expert_gemms(double rows, double hidden, double width, double experts,
                               Precision precision, bool gated = true) {
  return {{rows, gated ? 2 * width : width, hidden, experts, precision, 2, true},
          {rows, hidden, width, experts, precision, 2, true}};
}

/// It routes all the tokens, and permutes and activates those of its own experts.
RowReading read_experts_module(const KernelCells& cells) {
  const std::string_view source = cells.text("kernel_source");
  const std::string_view load = cells.text("distribution");
  if (!(load.empty() || same_name(load, "balanced")) || source.ends_with("min_latency")) return {};
  const double tokens = cells.size("num_tokens");
  const double hidden = cells.size("hidden_size");
  const double width = cells.size("inter_size") / cells.size("moe_tp_size", 1);
  const double rows = tokens * cells.size("topk") / cells.size("num_experts");
  const double experts = cells.size("num_experts") / cells.size("moe_ep_size", 1);
  return KernelRow{.gemms = expert_gemms(rows, hidden, width, experts, cells.precision("moe_dtype"),
                                         !source.ends_with("nongated")),
                   .other_bytes = (2 + 0.7 * cells.size("topk")) * tokens * hidden +
                                  8 * rows * experts * (hidden + width),
                   .other_us = 26,
                   .idle_weights = true};
}

// InferSim times DeepGEMM alone, in FP8 by blocks.

RowReading read_deep_gemm(const KernelCells& cells) {
  return KernelRow{
      .gemms = {{cells.size("m"), cells.size("n"), cells.size("k"), 1, Precision::kFp8Block}}};
}

RowReading read_grouped_deep_gemm(const KernelCells& cells) {
  const auto up = cells.duration("up_proj_us", 1);
  const auto down = cells.duration("down_proj_us", 1);
  return KernelRow{.gemms = expert_gemms(cells.size("tokens_per_expert"), cells.size("hidden_size"),
                                         cells.size("intermediate_size"),
                                         cells.size("num_local_experts"), Precision::kFp8Block),
                   .time = up && down ? *up + *down : Time()};
}

struct KernelFormat {
  std::array<std::string_view, 2> columns;  ///< That it is known by.
  RowReading (*read)(const KernelCells&);
};

/// The first that matches counts.
constexpr auto kKernelFormats =
    std::to_array<KernelFormat>({{{"gemm_dtype", "k"}, read_linear_module},
                                 {{"mla_dtype", "isl"}, read_latent_module},
                                 {{"head_dim", "isl"}, read_attention_module},
                                 {{"moe_dtype", "inter_size"}, read_experts_module},
                                 {{"up_proj_us", "down_proj_us"}, read_grouped_deep_gemm},
                                 {{"kernel", "head_dim"}, read_plain_kernel},
                                 {{"mfu", "latency_us"}, read_deep_gemm},
                                 {{"m", "k"}, read_plain_kernel}});

const std::vector<std::string_view> kKernelColumns{"k", "isl", "inter_size", "up_proj_us",
                                                   "kernel"};

const KernelFormat* kernel_format(const CsvTable& csv) {
  const auto* found = std::ranges::find_if(kKernelFormats, [&](const KernelFormat& format) {
    return csv.column(format.columns[0]) && csv.column(format.columns[1]);
  });
  return found == kKernelFormats.end() ? nullptr : found;
}

Precision precision_of(const KernelRow& row) {
  if (!row.attention) return row.gemms.front().precision;
  return row.attention->fp8 ? Precision::kFp8 : Precision::kBf16;
}

}  // namespace

std::string KernelRow::kind() const {
  return fmt::format("{} {}", name_of(kPrecisions, precision_of(*this)),
                     backward                ? "attention backward"
                     : attention             ? "attention"
                     : gemms.front().grouped ? "grouped GEMM"
                                             : "GEMM");
}

std::string KernelRow::shape() const {
  if (attention) {
    return fmt::format("{:g} heads of {:g}, {:g} x {:.0f}", attention->heads, attention->width,
                       attention->queries, attention->keys);
  }
  const Gemm& gemm = gemms.front();
  return fmt::format("{}{:g} x {:g} x {:g}",
                     gemm.batch > 1 ? fmt::format("{:g} of ", gemm.batch) : "", gemm.m, gemm.n,
                     gemm.k);
}

bool KernelRow::is_training_sized() const {
  if (attention) {
    return attention->queries >= 2048 && attention->heads >= 8 && attention->width <= 512;
  }
  // The very largest run for long enough to meet the power limit.
  const Gemm& gemm = gemms.front();
  const auto [least, most] = std::minmax({gemm.n, gemm.k});
  return gemm.m >= (gemm.grouped ? 256 : 2048) && least >= 1024 && (gemm.grouped || most <= 16384);
}

Time KernelRow::predicted(Accelerator gpu) const {
  gpu.sustained = 1;
  gpu.fp8_efficiency /= gpu.quantised_gain;
  gpu.measured = nullptr;
  Time total = microseconds(other_us) + memory_time(gpu, other_bytes);
  for (const Gemm& gemm : gemms) total += gemm_time(gpu, gemm);
  if (attention) total += (backward ? attention_backward_time : attention_time)(gpu, *attention);
  return total;
}

bool is_kernel_table(const TextFile& file) {
  Notes ignored;
  return has_csv_header(file, kKernelColumns) &&
         kernel_format(read_csv_table(file, kKernelColumns, ignored)) != nullptr;
}

KernelTable read_kernel_table(const TextFile& file, const Accelerator& gpu, Notes& notes) {
  if (!is_kernel_table(file)) {
    throw InputError(file.at(1),
                     "this is no table of kernels; the plainest has the columns m, n, k and "
                     "time_us, and docs/methods/kernels.md lists the others");
  }
  KernelTable table{read_csv_table(file, kKernelColumns, notes)};
  const KernelFormat& format = *kernel_format(table.csv);
  std::vector<CsvTable::Row> used;
  for (const CsvTable::Row& line : table.csv.rows) {
    const KernelCells cells{{table.csv, line}, gpu};
    RowReading row = format.read(cells);
    if (!row) continue;
    row->where = cells.location();
    for (const auto& [column, unit_us] : kTimeColumns) {
      if (row->time.is_zero()) row->time = cells.duration(column, unit_us).value_or(Time());
    }
    if (row->time.is_zero()) throw InputError(row->where, "this kernel has no time_us; give it");
    if (const Precision precision = precision_of(*row); gpu.supported(precision) != precision) {
      throw InputError(row->where, fmt::format("the {} has no {}; give a table of that GPU",
                                               gpu.name, name_of(kPrecisions, precision)));
    }
    table.rows.push_back(std::move(*row));
    used.push_back(line);
  }
  if (used.size() < table.csv.rows.size()) {
    notes.assume(
        fmt::format("{} rows of {} are left out: experts under an unknown skew, or kernels "
                    "for low latency",
                    table.csv.rows.size() - used.size(), file.name));
  }
  if (used.empty()) throw InputError(table.csv.header, "this table has no kernel to use; add rows");
  table.csv.rows = std::move(used);
  return table;
}

}  // namespace astra
