#include "workload/compute/operator_times.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "system/input/text/quantity.h"

namespace astra {
namespace {

constexpr double kLongestMicroseconds = 1e9;

/// The sections of a training profile from AICB's AIOB. Those of one operator add up.
constexpr auto kAiobSections = std::to_array<Named<Operator>>({
    {"Emb", Operator::kEmbedding},
    {"layernorm", Operator::kAttentionNorm},
    {"atten_qkv", Operator::kQkv},
    {"attention_linear_q_lora", Operator::kQkv},
    {"attention_q_column", Operator::kQkv},
    {"attention_linear_kv_lora", Operator::kQkv},
    {"atten_flash", Operator::kCoreAttention},
    {"atten_core_qk", Operator::kCoreAttention},
    {"atten_core_softmax", Operator::kCoreAttention},
    {"atten_core_contex", Operator::kCoreAttention},
    {"attention_kv_column", Operator::kCoreAttention},  // It times latent attention's scores.
    {"atten_linear", Operator::kAttentionOutput},
    {"attention_o_row", Operator::kAttentionOutput},
    {"layernorm2", Operator::kMlpNorm},
    {"mlp_linear_1", Operator::kMlpUp},
    {"mlp_gelu", Operator::kMlpActivation},
    {"mlp_linear_2", Operator::kMlpDown},
    {"layernorm_post", Operator::kFinalNorm},
    {"logit_time", Operator::kLogits},
});

Operator in_experts(Operator op) {
  switch (op) {
    case Operator::kMlpUp: return Operator::kExpertUp;
    case Operator::kMlpActivation: return Operator::kExpertActivation;
    case Operator::kMlpDown: return Operator::kExpertDown;
    default: return op;
  }
}

Time parse_microseconds(std::string_view text, const Location& where) {
  return microseconds(parse_number(text, 0, kLongestMicroseconds, "the time in µs", where));
}

/// An AIOB line: "name:" opens a section, and "name: value" is one of its figures.
struct Entry {
  std::string_view name;
  std::string_view value;
};

Entry entry_of(const Line& line) {
  constexpr std::string_view kJunk = " \t\",;";
  const std::size_t colon = line.text.find(':');
  if (colon == std::string_view::npos) return {};
  return {trim(line.text.substr(0, colon), kJunk), trim(line.text.substr(colon + 1), kJunk)};
}

struct Section {
  std::string_view name;
  int line;
  std::optional<Time> mean;
};

std::vector<Section> aiob_sections(const TextFile& file, const std::vector<Line>& lines,
                                   Notes& notes) {
  std::vector<Section> sections;
  for (const Line& line : lines) {
    const Location where = file.at(line.number);
    const auto [name, value] = entry_of(line);
    if (same_name(name, "inference_term")) {
      throw InputError(where, "this profile is of inference; give one of training");
    }
    if (!name.empty() && value.empty()) {
      if (constexpr std::size_t kMostSections = 1000; sections.size() == kMostSections) {
        throw InputError(where, fmt::format("there are over {} operators; give one layer's profile",
                                            kMostSections));
      }
      if (std::ranges::any_of(sections, [opened = name](const Section& earlier) {
            return same_name(earlier.name, opened);
          })) {
        throw InputError(where, fmt::format("{} is given twice; keep one", in_quotes(name)));
      }
      sections.push_back({name, line.number});
    } else if (same_name(name, "time_gpu_avg")) {
      if (sections.empty() || sections.back().mean) {
        throw InputError(where, "this time has no operator; put a line such as 'Emb:' before it");
      }
      sections.back().mean = parse_microseconds(value, where);
    } else if (!same_name(name, "train_iter") && !lower_case(name).starts_with("time_gpu")) {
      notes.warn(where, fmt::format("{} is no part of an AIOB profile, and is ignored",
                                    in_quotes(line.text)));
    }
  }
  return sections;
}

OperatorTimes read_aiob(const TextFile& file, const std::vector<Line>& lines, bool has_experts,
                        Notes& notes) {
  OperatorTimes times;
  for (const Section& section : aiob_sections(file, lines, notes)) {
    const Location where = file.at(section.line);
    const std::string name = in_quotes(section.name);
    if (!section.mean) throw InputError(where, fmt::format("{} lacks time_gpu_avg; add it", name));
    if (const auto op = find_named(kAiobSections, section.name)) {
      std::optional<MeasuredTime>& time = times[has_experts ? in_experts(*op) : *op];
      time = MeasuredTime{time.value_or(MeasuredTime()).forward + *section.mean};
    } else if (same_name(section.name, "param_time")) {
      notes.assume(
          "AIOB's param_time only scales the gradients, so the optimizer's time is "
          "still the model's");
    } else {
      notes.warn(where, fmt::format("{} is no operator that simai knows, and is ignored", name));
    }
  }
  return times;
}

/// Returns whether a line above the rows is a title. If not, it names the columns, and must not
/// promise another order or unit.
bool is_title(const Line& line, const Location& where, Notes& notes) {
  const std::string text = lower_case(line.text);
  if (text.find("forward") == std::string::npos && text.find("backward") == std::string::npos) {
    notes.warn(where, fmt::format("{} is taken for a title", in_quotes(line.text)));
    return true;
  }
  std::string letters;
  std::ranges::copy_if(text, std::back_inserter(letters),
                       [](char c) { return c >= 'a' && c <= 'z'; });
  if (letters != "operatorforwardus" && letters != "operatorforwardusbackwardus") {
    throw InputError(where,
                     "the columns must be operator, forward_us and, if wanted, backward_us; "
                     "name and order them so");
  }
  return false;
}

void read_row(const std::vector<std::string_view>& fields, const Location& where,
              OperatorTimes& times) {
  const Operator op = choose(kOperators, fields[0], "operator", where);
  const std::string name = in_quotes(fields[0]);
  if (op == Operator::kParameters || op == Operator::kGradients) {
    throw InputError(where, fmt::format("{} is traffic, which the network times; drop it", name));
  }
  if (times[op]) throw InputError(where, fmt::format("{} is given twice; keep one", name));
  const bool has_backward = op != Operator::kOptimizer;
  if (fields.size() < 2 || fields.size() > (has_backward ? 3U : 2U)) {
    throw InputError(where, fmt::format("{} has {} times; write {}", name, fields.size() - 1,
                                        has_backward ? "forward_us and, if wanted, backward_us"
                                                     : "one, in µs an iteration"));
  }
  MeasuredTime time{parse_microseconds(fields[1], where)};
  if (fields.size() == 3) time.backward = parse_microseconds(fields[2], where);
  times[op] = time;
}

OperatorTimes read_table(const TextFile& file, const std::vector<Line>& lines, Notes& notes) {
  OperatorTimes times;
  bool in_heading = true;
  for (const Line& line : lines) {
    const Location where = file.at(line.number);
    std::string text(trim(line.text.substr(0, line.text.find('#')), " \t,;|"));
    std::ranges::replace(text, '|', ';');
    // Commas separate the times only if one follows the name: elsewhere they are part of a number.
    const bool by_commas = text.find(',') < text.find_first_of("0123456789");
    const std::vector<std::string_view> fields = split_fields(text, by_commas ? SIZE_MAX : 0);
    if (fields.empty()) continue;
    in_heading = in_heading && !find_named(kOperators, fields[0]) &&
                 !(fields.size() > 1 && to_number(fields[1]));
    if (in_heading) {
      in_heading = is_title(line, where, notes);
    } else if (text.find(",,") != std::string::npos || text.find(";;") != std::string::npos) {
      throw InputError(where, "a cell is empty; give the forward time before the backward");
    } else {
      read_row(fields, where, times);
    }
  }
  return times;
}

}  // namespace

OperatorTimes read_operator_times(const TextFile& file, Notes& notes, bool has_experts) {
  const std::vector<Line> lines = content_lines(file);
  const bool is_aiob = lower_case(file.text).find("time_gpu") != std::string::npos;
  const OperatorTimes times =
      is_aiob ? read_aiob(file, lines, has_experts, notes) : read_table(file, lines, notes);
  if (std::ranges::none_of(kOperators,
                           [&](const auto& op) { return times[op.value].has_value(); })) {
    throw InputError({file.name},
                     "no operator has a time here; give an AIOB profile, or lines "
                     "such as 'qkv 889 1790', in µs");
  }
  return times;
}

}  // namespace astra
