#pragma once

#include <string>
#include <vector>

#include "astra/report/page/page.h"
#include "astra/run/goodput/goodput.h"

namespace astra {

/// All that the reports of `simai goodput` are made from.
struct GoodputReport {
  std::string job;
  std::vector<page::Item> inputs;  ///< What gave the iteration time.
  const Goodput& goodput;
  const Notes& notes;
};

std::string goodput_table(const GoodputReport& report);
std::string goodput_json(const GoodputReport& report);
std::string goodput_page(const GoodputReport& report);

}  // namespace astra
