#pragma once

#include "system/core/error.h"
#include "system/input/text/text_input.h"
#include "workload/model/model.h"

namespace astra {

/// Reads a model in our own JSON or a Hugging Face config.json, told apart by content.
Model read_model(const TextFile& file, Notes& notes);

}  // namespace astra
