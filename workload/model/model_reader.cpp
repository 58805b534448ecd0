#include "workload/model/model_reader.h"

#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "workload/model/model_formats.h"

namespace astra {
namespace {

constexpr int kSchema = 1;

int integer_or(const JsonValue& object, std::string_view key, int fallback, int least, int most) {
  const auto value = object.find(key);
  return value ? value->integer(least, most) : fallback;
}

bool is_set(const JsonValue& object, std::string_view key) {
  const auto value = object.find(key);
  return value && value->boolean();
}

Attention read_attention(const JsonValue& root, int hidden) {
  Attention attention{.heads = root["heads"].integer(1, kMostHeads)};
  const auto kv_heads = root.find("kv_heads");
  const auto head_dim = root.find("head_dim");
  attention.kv_heads = kv_heads ? read_kv_heads(*kv_heads, attention.heads) : attention.heads;
  attention.head_dim =
      head_dim ? head_dim->integer(1, kMostHeadDim) : even_head_dim(hidden, root["heads"]);
  attention.value_dim = integer_or(root, "value_dim", attention.head_dim, 1, kMostHeadDim);
  if (const auto window = root.find("window")) {
    window->allow_keys({"tokens", "share"});
    const auto share = window->find("share");
    attention.window = (*window)["tokens"].integer(1, kMostTokens);
    attention.windowed_share = share ? share->number(0, 1) : 1;
  }
  if (const auto latent = root.find("latent")) {
    latent->allow_keys({"query_rank", "kv_rank", "rope_dim"});
    attention.latent = {integer_or(*latent, "query_rank", 0, 0, kMostHidden),
                        (*latent)["kv_rank"].integer(1, kMostHidden),
                        integer_or(*latent, "rope_dim", 0, 0, attention.head_dim)};
  }
  return attention;
}

Experts read_experts(const JsonValue& object, const Model& model) {
  object.allow_keys(
      {"count", "top_k", "ffn", "shared_ffn", "dense_layers", "period", "groups", "top_groups"});
  const int count = object["count"].integer(1, kMostExperts);
  const int groups = integer_or(object, "groups", 1, 1, count);
  return {.count = count,
          .top_k = object["top_k"].integer(1, count),
          .ffn = integer_or(object, "ffn", model.ffn, 1, kMostFfn),
          .shared_ffn = integer_or(object, "shared_ffn", 0, 0, kMostFfn),
          .dense_layers = integer_or(object, "dense_layers", 0, 0, model.layers - 1),
          .period = integer_or(object, "period", 1, 1, model.layers),
          .groups = groups,
          .top_groups = integer_or(object, "top_groups", groups, 1, groups)};
}

void check_count(const Model& model, const JsonValue& published, Notes& notes) {
  const double expected = published.number(1, 1e18);
  const auto count = static_cast<double>(parameter_count(model));
  if (std::abs(count - expected) <= 0.01 * expected) return;
  notes.warn(published.location(),
             fmt::format("these sizes make {:.4g} billion parameters, not the {:.4g} billion of "
                         "\"published_parameters\"; check them, or drop that key",
                         count / 1e9, expected / 1e9));
}

Model read_own_form(const JsonValue& root, Notes& notes) {
  root.allow_schema(kSchema);
  root.allow_keys({"schema", "name", "layers", "hidden", "ffn", "gated", "heads", "kv_heads",
                   "head_dim", "value_dim", "window", "latent", "experts", "vocab",
                   "tied_embeddings", "learned_positions", "context", "published_parameters",
                   "source"});
  Model model;
  if (const auto name = root.find("name")) model.name = name->text();
  model.layers = root["layers"].integer(1, kMostLayers);
  model.hidden = root["hidden"].integer(1, kMostHidden);
  model.ffn = integer_or(root, "ffn", 4 * model.hidden, 1, kMostFfn);
  model.gated = is_set(root, "gated");
  model.vocab = root["vocab"].integer(1, kMostTokens);
  model.tied_embeddings = is_set(root, "tied_embeddings");
  model.learned_positions = integer_or(root, "learned_positions", 0, 0, kMostTokens);
  model.context = integer_or(root, "context", model.learned_positions, 1, kMostTokens);
  model.attention = read_attention(root, model.hidden);
  if (const auto experts = root.find("experts")) model.experts = read_experts(*experts, model);
  if (const auto published = root.find("published_parameters")) {
    check_count(model, *published, notes);
  }
  return model;
}

/// Python writes an unbounded limit as Infinity, which JSON lacks.
TextFile without_infinity(TextFile file) {
  constexpr std::string_view kInfinity = " Infinity";
  const std::size_t npos = std::string::npos;
  for (auto at = file.text.find(kInfinity); at != npos; at = file.text.find(kInfinity, at + 1)) {
    const std::size_t next = file.text.find_first_not_of(" \t\n", at + kInfinity.size());
    if (next != npos && std::string_view(",]}").find(file.text[next]) != npos) {
      file.text.replace(at, kInfinity.size(), "     null");
    }
  }
  return file;
}

/// A file that is just called config.json takes its folder's name.
std::string name_from_path(const std::filesystem::path& path) {
  std::string name =
      lower_case(path.extension().string()) == ".json" ? path.stem() : path.filename();
  if (name == "config") {
    name = std::filesystem::absolute(path).lexically_normal().parent_path().filename();
  }
  if (name.ends_with("_config")) name.erase(name.rfind('_'));
  return name.empty() ? "model" : name;
}

}  // namespace

int even_head_dim(int hidden, const JsonValue& heads) {
  const int count = heads.integer(1, kMostHeads);
  if (hidden % count != 0) {
    heads.refuse(fmt::format(
        "{} heads do not divide the hidden size {}; mend one, or add \"head_dim\"", count, hidden));
  }
  return hidden / count;
}

int read_kv_heads(const JsonValue& kv_heads, int heads) {
  const int count = kv_heads.integer(1, heads);
  if (heads % count != 0) {
    kv_heads.refuse(
        fmt::format("{} key and value heads do not divide the {} heads; mend one", count, heads));
  }
  return count;
}

Model read_model(const TextFile& file, Notes& notes) {
  const JsonValue root = JsonValue::parse(without_infinity(file));
  const bool hugging_face = root.find("model_type") || root.find("architectures") ||
                            root.find("num_hidden_layers") || root.find("text_config");
  Model model = hugging_face ? read_hugging_face(root, notes) : read_own_form(root, notes);
  if (model.name.empty()) model.name = name_from_path(file.name);
  return model;
}

}  // namespace astra
