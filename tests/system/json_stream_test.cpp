#include "system/input/json_stream.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support.h"

namespace astra::test {
namespace {

using Tree = nlohmann::ordered_json;
using Token = JsonStream::Token;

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
  if (tree.is_string()) return "'" + tree.get<std::string>() + ' ';
  if (tree.is_number()) return fmt::format("{} ", tree.get<double>());
  if (!tree.is_structured()) return "nan ";
  std::string inner;
  for (const auto& member : tree.items()) {
    inner += (tree.is_object() ? member.key() + ": " : "") + tokens_of(member.value());
  }
  return tree.is_object() ? "{ " + inner + "} " : inner;
}

/// Or nothing, if the text is broken.
std::optional<std::string> tokens_in(const Scratch& scratch, const std::string& text) {
  JsonStream json(LineStream(scratch.write("in.json", text)));
  for (std::string tokens;;) {
    switch (json.next()) {
      case Token::kObject: tokens += "{ "; break;
      case Token::kObjectEnd: tokens += "} "; break;
      case Token::kKey: tokens += fmt::format("{}: ", json.text()); break;
      case Token::kString: tokens += fmt::format("'{} ", json.text()); break;
      case Token::kNumber: tokens += fmt::format("{} ", json.number()); break;
      case Token::kEnd: return tokens;
      case Token::kBroken: return std::nullopt;
    }
  }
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
    // Numbers may be looser than JSON's, as in "01" or "1.", so the damage leaves them alone.
    if (text.find_first_of("0123456789.-e", at) == static_cast<std::size_t>(at)) continue;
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

}  // namespace
}  // namespace astra::test
