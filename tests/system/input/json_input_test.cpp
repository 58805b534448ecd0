#include "system/input/json/json_input.h"

#include "system/input/json/json_tree.h"
#include "system/input/json/yaml_input.h"
#include "tests/support.h"

namespace astra::test {
namespace {

TEST(YamlInput, KeepsLinesThroughTitlesAndAliases) {
  const JsonValue root = parse_json_or_yaml({"f", "My file\na: &x\n  - 1\n  - b\nc:\nd: *x\n"});
  EXPECT_EQ(root.json(), R"({"a":[1,"b"],"c":null,"d":[1,"b"]})");
  EXPECT_EQ(root["a"].items()[1].location().line, 4);
  EXPECT_EQ(root["d"].location().line, 6);
}

TEST(YamlInput, AKeyWithNoColonIsNoTitle) {
  const JsonValue root = parse_json_or_yaml({"f", "\nspares 4\nrepair: 2h\n"});
  EXPECT_THAT(refusal([&] {
                root.allow_keys({"spares", "repair"});
              }),
              HasSubstr("f:2: 'spares' is a key"));
}

TEST(JsonInput, ErrorsNameTheLine) {
  const auto parse = [](const char* text) { return JsonValue::parse({"f", text}); };
  EXPECT_THAT(
      refusal([&] { parse("{\"a\": [1,\n2\n],\n\"b\": 1}")["a"].items()[1].integer(0, 1); }),
      HasSubstr("f:2: "));
  EXPECT_THAT(refusal([&] { parse("{\n\"a\": 1\n\"b\": 2}"); }),
              HasSubstr("f:3: this is not valid JSON"));
  EXPECT_THAT(refusal([&] { parse("{\"a\": 1,\n\"A\": 2}"); }),
              HasSubstr("f:2: the key 'A' is given twice"));
  EXPECT_THAT(refusal([&] { parse(std::string(100'000, '[').c_str()); }), HasSubstr("nested"));
}

TEST(YamlInput, GivesTheTreeThatJsonGives) {
  const JsonValue yaml =
      parse_json_or_yaml({"f", "&k a: &n 1.50\nb: [True, '2', 1e3, 007, ~, *n, *k]\nc: {}\n"});
  const JsonValue json = JsonValue::parse(
      {"f", R"({"a": 1.50, "b": [true, "2", 1e3, "007", null, 1.50, "a"], "c": {}})"});
  EXPECT_EQ(yaml.json(), json.json());
}

TEST(JsonTree, AnOverlayKeepsEachValuesFileAndLine) {
  std::vector<JsonMember> members =
      JsonValue::parse({"base", "{\"nic\": {\n\"rate\": 1,\n\"ports\": 2},\n\"old\": 3}"})
          .members();
  for (const JsonMember& change :
       parse_json_or_yaml({"study", "old:\nNIC:\n  ports: 4\nnew: [5]\n"}).members()) {
    overlay(members, change);
  }
  const JsonValue merged = json_object(members, {"study", 1}, "the cluster");
  EXPECT_EQ(
      indented_json(merged),
      "{\n  \"nic\": {\n    \"rate\": 1,\n    \"ports\": 4\n  },\n  \"new\": [\n    5\n  ]\n}\n");
  EXPECT_THAT(refusal([&] { merged["nic"]["rate"].boolean(); }), HasSubstr("base:2: "));
  EXPECT_THAT(refusal([&] { merged["nic"]["ports"].boolean(); }), HasSubstr("study:3: "));
  EXPECT_THAT(refusal([&] { merged["old"]; }), HasSubstr("study:1: the cluster lacks"));
}

}  // namespace
}  // namespace astra::test
