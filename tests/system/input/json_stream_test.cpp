#include "system/input/json/json_stream.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support.h"

namespace astra::test {
namespace {

using Tree = nlohmann::ordered_json;

Tree random_tree(Dice& dice, int depth) {
  const int kind = dice.between(depth == 0 ? 0 : -3, 3);
  if (kind == 0) return dice.between(-9000, 9000) / 7.0e5;
  if (kind == 1) return dice.between(-9000, 9000);
  if (kind == 2) return dice.among({"", "plain", "a\"b\\", "\t{[,:", "µs 😀"});
  if (kind == 3) return dice.among<Tree>({Tree(true), Tree(false), Tree(nullptr)});
  Tree tree = kind == -1 ? Tree::array() : Tree::object();
  for (int left = dice.between(0, 4); left > 0; --left) {
    (tree.is_array() ? tree.emplace_back() : tree[fmt::format("k\"{}", left)]) =
        random_tree(dice, depth - 1);
  }
  return tree;
}

std::string tokens_of(const Tree& tree) {
  if (tree.is_string()) return tree.get<std::string>() + ' ';
  if (!tree.is_structured()) return tree.dump() + ' ';
  std::string inner;
  for (const auto& member : tree.items()) {
    inner += (tree.is_object() ? member.key() + ": " : "") + tokens_of(member.value());
  }
  return tree.is_object() ? "{ " + inner + "} " : inner;
}

struct TokenWriter final : JsonVisitor {
  void begin_object() override { tokens += "{ "; }
  void end_object() override { tokens += "} "; }
  void key(std::string_view name) override { tokens += fmt::format("{}: ", name); }
  void value(std::string_view text) override { tokens += fmt::format("{} ", text); }

  std::string tokens;
};

/// Or nothing, if the text is broken.
std::optional<std::string> tokens_in(const Scratch& scratch, const std::string& text) {
  TokenWriter writer;
  if (visit_json(LineStream(scratch.write("in.json", text)), writer)) return std::nullopt;
  return writer.tokens;
}

TEST(JsonStream, GivesTheTokensOfAFileOfManyBlocks) {
  const Scratch scratch;
  Dice dice(1);
  Tree tree = Tree::array();
  for (int i = 0; i < 8000; ++i) tree.push_back(random_tree(dice, 4));
  const std::string tokens = tokens_of(tree);
  for (const bool as_ascii : {false, true}) {
    EXPECT_TRUE(tokens_in(scratch, tree.dump(as_ascii ? 1 : -1, ' ', as_ascii)) == tokens);
  }
}

TEST(JsonStream, RefusesTheDamageThatAnotherParserRefuses) {
  const Scratch scratch;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    std::string text = Tree::array({random_tree(dice, 3)}).dump();
    const int at = dice.between(1, static_cast<int>(text.size()) - 1);
    // The stream does not check UTF-8, so the damage leaves characters whole.
    if (static_cast<unsigned char>(text[at]) >= 0x80) continue;
    text.replace(at, dice.among({0, 1, 1000}),
                 dice.among({"", ",", ":", "\"", "{", "}", "[", "]"}));
    EXPECT_EQ(tokens_in(scratch, text).has_value(), Tree::accept(text)) << text;
  }
}

TEST(JsonStream, StopsAtTheLimitOfNesting) {
  const Scratch scratch;
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(tokens_in(scratch, nested(kDeepestNesting)));
  EXPECT_FALSE(tokens_in(scratch, nested(kDeepestNesting + 1)));
}

TEST(JsonObjectSplitter, GivesTheWholeMembersOfALineCutAnywhere) {
  const std::string line = R"({"a\"": -1.5e3, "b": "x", "c": [1, {"d": 2}], "e": NaN})";
  const std::vector<std::string_view> values{"-1.5e3", "x", R"([1, {"d": 2}])", "NaN"};
  const std::vector ends{line.find(", \"b"), line.find(", \"c"), line.find(", \"e"),
                         line.size() - 1};
  JsonObjectSplitter splitter;
  for (std::size_t size = 0; size <= line.size(); ++size) {
    EXPECT_EQ(splitter.split(std::string_view(line).substr(0, size)), size == line.size());
    EXPECT_EQ(splitter.place(), size);
    ASSERT_EQ(std::ssize(splitter.members()),
              std::ranges::count_if(ends, [&](std::size_t end) { return end < size; }));
    for (std::size_t i = 0; i < splitter.members().size(); ++i) {
      EXPECT_EQ(splitter.members()[i].value, values[i]);
    }
  }
  EXPECT_EQ(splitter.members()[0].key, "a\"");
}

}  // namespace
}  // namespace astra::test
