#include "astra/request/form/form.h"

#include <fmt/format.h>

#include "system/input/json/json_tree.h"
#include "system/input/text/text_input.h"

namespace astra {

std::vector<AnyField*> Form::fields() const {
  std::vector<AnyField*> all;
  for (const Section& section : sections) {
    for (const AnyField* field : section.fields) all.push_back(const_cast<AnyField*>(field));
  }
  return all;
}

AnyField* Form::find(std::string_view name) const {
  for (AnyField* field : fields()) {
    if (field->name() == name) return field;
  }
  return nullptr;
}

void Form::refuse_unknown(std::string_view written, const Location& where) const {
  std::vector<std::string_view> names;
  for (const AnyField* field : fields()) names.push_back(field->name());
  const auto near = nearest_name(trim(written, "-"), names);
  throw InputError(where, fmt::format("unknown option {}; {}see --help", in_quotes(written),
                                      near ? fmt::format("did you mean --{}? Or ", *near) : ""));
}

std::string as_written(const JsonValue& value) {
  std::vector<std::string> words;
  for (const JsonValue& item : entries_of(value)) words.push_back(item.text());
  return fmt::format("{}", fmt::join(words, ","));
}

}  // namespace astra
