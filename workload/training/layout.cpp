#include "workload/training/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "system/input/text/quantity.h"
#include "system/input/text/text_input.h"

namespace astra {
namespace {

constexpr int kLongestLayout = 1 << 20;

[[noreturn]] void refuse_layout(std::string_view text, std::string_view fault) {
  throw InputError(fmt::format(
      "the pipeline layout {} {}; write it like 'Et*3|(t*4|)*2t*2L', with E for the embedding, t "
      "for a layer, m for multi-token prediction, L for the loss, and | between stages",
      in_quotes(text), fault));
}

/// Writes out each `x*N` and `(...)*N`. Commas, spaces, quotes and a shell's backslashes are
/// dropped.
std::string unroll_layout(std::string_view text) {
  std::string symbols;
  std::vector<std::size_t> open;
  constexpr std::size_t kNothing = std::string::npos;
  std::size_t latest = kNothing;  // Where the symbol or group that a * would repeat starts.
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto is_among = [&](std::string_view some) { return some.find(text[i]) != some.npos; };
    if (is_among("EtmL|")) {
      latest = symbols.size();
      symbols += text[i];
    } else if (text[i] == '(') {
      open.push_back(symbols.size());
      latest = kNothing;
    } else if (text[i] == ')') {
      if (open.empty()) refuse_layout(text, "has a ) without its (");
      latest = open.back();
      open.pop_back();
    } else if (text[i] == '*') {
      const std::string_view digits =
          text.substr(i + 1, text.find_first_not_of("0123456789", i + 1) - (i + 1));
      if (latest == kNothing || digits.empty())
        refuse_layout(text, "has a * that is not in x*N or (...)*N");
      const std::int64_t times = parse_integer(digits, 0, kLongestLayout, "a layout's repeat");
      const std::string part = symbols.substr(latest);
      if (std::ssize(symbols) + times * std::ssize(part) > kLongestLayout) {
        refuse_layout(text, "is too long");
      }
      symbols.resize(latest);
      for (std::int64_t time = 0; time < times; ++time) symbols += part;
      latest = kNothing;
      i += digits.size();
    } else if (!is_among(", \t\\'\"")) {
      refuse_layout(text, fmt::format("has an unknown symbol at place {}", i + 1));
    }
  }
  if (!open.empty()) refuse_layout(text, "has a ( without its )");
  return symbols;
}

/// The work that follows the last layer, in layers, by its weights. Each prediction has its logits.
double work_after_layers(const Model& model) {
  const double logits = 1.0 * model.vocab * model.hidden;
  const double tables = (model.tied_embeddings ? 1 : 2) * logits;
  const double layer = (static_cast<double>(active_parameter_count(model)) - tables) / model.layers;
  return model.mtp_layers + (1 + model.mtp_layers) * logits / layer;
}

std::vector<int> usual_cuts(const Model& model, const TrainingPlan& plan, int count) {
  const int slots = plan.slots(model.layers);
  const int longest = divide_up(slots, count);
  std::vector<int> layers(count, longest);
  if (plan.embedding_slot) --layers.front();
  if (plan.loss_slot) --layers.back();
  int lacking = longest * count - slots;
  const auto spare = [&](int& stage, int wanted) {
    const int fewer = std::min({wanted, stage, lacking});
    stage -= fewer;
    lacking -= fewer;
  };
  if (lacking == 0) return layers;
  const double worth = std::ceil(work_after_layers(model)) - (plan.loss_slot ? 1 : 0);
  spare(layers.back(), static_cast<int>(std::clamp<double>(worth, 1, longest)));
  spare(layers.front(), 1);
  for (int index = count - 2; index > 0; --index) spare(layers[index], 1);
  return layers;
}

/// The pipeline's ranks whose layers the plan does not give, and the layers left for them.
struct MiddleRanks {
  int count;
  int layers;

  MiddleRanks(const Model& model, const TrainingPlan& plan)
      : count(static_cast<int>(plan.virtual_stages() / plan.chunks)), layers(model.layers) {
    for (const auto& end : {plan.first_stage_layers, plan.last_stage_layers}) {
      count -= end ? 1 : 0;
      layers -= end.value_or(0);
    }
  }
};

/// The share of part `index`. The first parts take what is left over.
int even_share(int total, int parts, int index) {
  return total / parts + (index < total % parts ? 1 : 0);
}

std::vector<int> cuts_with_given_ends(const Model& model, const TrainingPlan& plan, int count) {
  const int ranks = count / plan.chunks;
  const MiddleRanks middle(model, plan);
  std::vector<int> layers(count);
  for (int rank = 0, index = 0; rank < ranks; ++rank) {
    std::optional<int> own;
    if (rank == 0) own = plan.first_stage_layers;
    if (rank == ranks - 1) own = plan.last_stage_layers;
    if (!own) own = even_share(middle.layers, middle.count, index++);
    for (int chunk = 0; chunk < plan.chunks; ++chunk) {
      // The first rank's short chunks come first, with the embedding.
      layers[chunk * ranks + rank] =
          even_share(*own, plan.chunks, rank == 0 ? plan.chunks - 1 - chunk : chunk);
    }
  }
  return layers;
}

}  // namespace

void set_layout(std::string_view text, const Model& model, TrainingPlan& plan) {
  const std::string symbols = unroll_layout(text);
  const auto count = [&](char symbol) { return std::ranges::count(symbols, symbol); };
  if (!symbols.starts_with('E') || !symbols.ends_with('L') || count('E') + count('L') != 2) {
    refuse_layout(text, "must start with its only E and end with its only L");
  }
  if (count('t') != model.layers || count('m') != model.mtp_layers) {
    throw InputError(fmt::format(
        "the pipeline layout {} has {} layers (t) and {} of multi-token prediction (m), but the "
        "model has {} and {}; change the layout, or --mtp-layers",
        in_quotes(text), count('t'), count('m'), model.layers, model.mtp_layers));
  }
  std::vector<int> layout{0};
  std::optional<int> mtp_stage;
  for (const char symbol : symbols) {
    const int stage = static_cast<int>(layout.size()) - 1;
    if (mtp_stage && (symbol == 't' || (symbol == 'm' && mtp_stage != stage))) {
      refuse_layout(text, "must have all its m in one stage, after the last t");
    }
    if (symbol == 't') ++layout.back();
    if (symbol == 'm') mtp_stage = stage;
    if (symbol == '|') layout.push_back(0);
  }
  plan.layout = std::move(layout);
  plan.mtp_stage = mtp_stage;
  if (plan.chunks == 1) fit_chunks_to_layout(plan);
}

void fit_chunks_to_layout(TrainingPlan& plan) {
  const std::int64_t ranks = plan.virtual_stages() / plan.chunks;
  if (plan.layout.empty() || std::ssize(plan.layout) % ranks != 0) return;
  plan.chunks = static_cast<int>(std::ssize(plan.layout) / ranks);
}

bool own_cuts_fit(const Model& model, const TrainingPlan& plan, const Requirement& need) {
  const bool has_ends = plan.first_stage_layers || plan.last_stage_layers;
  if (!need(!(plan.embedding_slot || plan.loss_slot) && (plan.layout.empty() || !has_ends),
            "a pipeline layout, the layers of its end stages, and slots for the embedding and the "
            "loss each say where to cut; give one of the three")) {
    return false;
  }
  if (!has_ends) {
    const int layers = std::reduce(plan.layout.begin(), plan.layout.end());
    return need(std::ssize(plan.layout) == plan.virtual_stages(),
                "the pipeline layout has {} stages, but PP {} with {} chunks a stage makes {}; "
                "change --pp, --vpp or the layout",
                plan.layout.size(), plan.pp, plan.virtual_stages() / plan.pp,
                plan.virtual_stages()) &&
           need(layers == model.layers && std::ranges::min(plan.layout) >= 0,
                "the pipeline layout has {} layers, and the model {}; make them agree", layers,
                model.layers);
  }
  const MiddleRanks middle(model, plan);
  return need(plan.pp > 1, "the layers of a first or last stage need a pipeline; raise --pp") &&
         need(middle.count > 0 || middle.layers == 0,
              "the two stages have {} layers, and the model {}; make them agree",
              model.layers - middle.layers, model.layers) &&
         need(middle.layers >= std::int64_t{middle.count} * plan.chunks,
              "the given end stages have {} of the model's {} layers, which does not leave one for "
              "each of the other {} chunks; change --first-stage-layers or --last-stage-layers",
              model.layers - middle.layers, model.layers, std::int64_t{middle.count} * plan.chunks);
}

std::vector<int> layers_by_virtual_stage(const Model& model, const TrainingPlan& plan) {
  if (!plan.layout.empty()) return plan.layout;
  const int count = static_cast<int>(plan.virtual_stages());
  return has_own_cuts(plan) ? cuts_with_given_ends(model, plan, count)
                            : usual_cuts(model, plan, count);
}

}  // namespace astra
