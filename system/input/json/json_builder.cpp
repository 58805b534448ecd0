#include "system/input/json/json_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "system/core/limits.h"

namespace astra {
namespace {

/// What is left of a name when all that `same_name` overlooks is gone.
std::string bare_name(std::string_view name) {
  std::string bare = lower_case(name);
  std::erase_if(bare, [](char c) { return c == '-' || c == '_'; });
  return bare;
}

}  // namespace

std::vector<std::size_t> JsonValue::Document::parts(std::size_t index) const {
  std::vector<std::size_t> found;
  for (std::size_t i = index + 1; i < nodes[index].end; i = nodes[i].end) found.push_back(i);
  return found;
}

JsonBuilder::JsonBuilder(std::string file) : document_(std::make_shared<JsonValue::Document>()) {
  document_->files.push_back(std::move(file));
}

void JsonBuilder::set_title(std::string_view title, int line) {
  document_->title = title;
  document_->title_line = line;
}

void JsonBuilder::key(std::string name, int line) {
  if (!open_.back().keys.insert(bare_name(name)).second) {
    refuse(line, fmt::format("the key {} is given twice; keep one", in_quotes(name)));
  }
  key_ = std::move(name);
}

void JsonBuilder::add(Kind kind, std::string text, int line) {
  auto& nodes = document_->nodes;
  nodes.push_back({kind, 0, line, nodes.size() + 1, std::exchange(key_, {}), std::move(text)});
}

std::size_t JsonBuilder::open(Kind kind, int line) {
  if (std::ssize(open_) == kDeepestNesting) {
    refuse(line, fmt::format("brackets are nested more than {} deep; check that they are closed",
                             kDeepestNesting));
  }
  open_.push_back({document_->nodes.size()});
  add(kind, "", line);
  return open_.back().index;
}

void JsonBuilder::close() {
  document_->nodes[open_.back().index].end = document_->nodes.size();
  open_.pop_back();
}

void JsonBuilder::copy(const JsonValue& value, std::optional<int> line) {
  copy(*value.document_, value.index_, line);
}

void JsonBuilder::copy(const JsonValue::Document& from, std::size_t index,
                       std::optional<int> line) {
  const auto& node = from.nodes[index];
  if (node.kind < Kind::kList) {
    add(node.kind, node.text, line.value_or(node.line));
  } else {
    open(node.kind, line.value_or(node.line));
  }
  auto& files = document_->files;
  document_->nodes.back().file = std::ranges::find(files, from.files[node.file]) - files.begin();
  if (document_->nodes.back().file == files.size()) files.push_back(from.files[node.file]);
  for (const std::size_t part : from.parts(index)) {
    key_ = from.nodes[part].key;
    copy(from, part, line);
  }
  if (node.kind >= Kind::kList) close();
}

void JsonBuilder::refuse(int line, const std::string& message) const {
  throw InputError({document_->files[0], line}, message);
}

}  // namespace astra
