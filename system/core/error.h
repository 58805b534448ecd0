#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace astra {

/// A place in an input file. The line is 0 where the whole file is meant.
struct Location {
  std::string file;
  int line = 0;
};

/// Input that the user can mend. The message says what is wrong, and how to mend it.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const Location& where, const std::string& message);

  /// Its file is empty where no file is at fault.
  const Location& where() const { return where_; }
  /// The message, without the place that `what` puts before it.
  std::string reason() const { return what() + place_length_; }

 private:
  Location where_;
  std::size_t place_length_ = 0;
};

/// A run that cannot finish.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a user should be told about a run that goes on. Each text is kept once.
class Notes {
 public:
  /// Something in the input looks wrong.
  void warn(const std::string& text);
  void warn(const Location& where, const std::string& text);
  /// A choice was made on the user's behalf.
  void assume(const std::string& text);

  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::vector<std::string>& assumptions() const { return assumptions_; }

 private:
  std::vector<std::string> warnings_;
  std::vector<std::string> assumptions_;
};

}  // namespace astra
