#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace astra {

enum class Scale : std::uint8_t { kLinear, kLinearFromZero, kLog };

struct ChartAxis {
  std::string label;  ///< With its unit.
  Scale scale = Scale::kLinear;
};

struct ChartPoint {
  double x = 0;
  double y = 0;
  std::string tooltip;
  std::string label;  ///< Written beside it, unless that would cover an earlier label.
};

struct ChartSeries {
  std::string name;  ///< Empty to stay out of the legend.
  std::vector<ChartPoint> points;
  bool line = false;  ///< Joins the points in their order.
  bool marks = true;
};

/// A scatter or line plot. Series differ in both colour and mark, so that neither is needed alone.
struct Chart {
  std::string title;
  ChartAxis x;
  ChartAxis y;
  std::vector<ChartSeries> series;
  bool diagonal = false;  ///< Gives both axes one range, and draws y = x. Their scales must agree.
};

/// An <svg> element that can be a file or part of a page. Points that an axis cannot show, such as
/// 0 on a log scale, are counted in a footnote.
std::string chart_svg(const Chart& chart);

}  // namespace astra
