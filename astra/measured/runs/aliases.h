#pragma once

#include <string>
#include <string_view>
#include <vector>

// What papers, tables and logs call GPUs and precisions. An alias is one or more whole words, which
// a name must all have, in any order and letter case.

namespace astra {

/// The runs of letters and digits in `text`, in lower case.
std::vector<std::string> words_of(std::string_view text);

struct GpuMatch {
  std::string_view preset;
  bool is_same_part = false;  ///< If not, the preset is only the one most like it in speed.
};

/// For a product's name, such as "NVIDIA A100-SXM4-40GB". An unknown one gets the commonest GPU.
GpuMatch match_gpu(std::string_view product);

/// Ours for a name such as "MXFP8" or "float16": the narrowest that it names, or else bf16.
std::string_view nearest_precision(std::string_view name);

}  // namespace astra
