#pragma once

#include <string>
#include <string_view>

#include "workload/training/documents.h"

namespace astra {

/// A count of tokens such as "4096" or "128K", in which K is 1,024 and M is 1,024 K.
int parse_length(std::string_view text, std::string_view what, const Location& where = {});

/// One length, a distribution such as "lognormal:2K,1.2", or the path of a file of lengths.
DocumentLengths read_documents(const std::string& text, std::uint64_t seed, Notes& notes);

}  // namespace astra
