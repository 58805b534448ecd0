#include "astra/report/page/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "astra/report/text/text_output.h"

namespace astra {
namespace {

constexpr double kLeft = 76;
constexpr double kTop = 44;
constexpr double kBottom = 56;
constexpr double kPlotWidth = 480;
constexpr double kLegendRow = 20;
constexpr double kLetterWidth = 7.5;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, less the yellow. The
/// black is the text's colour, which a dark page changes, as it does what has a class.
constexpr std::array kSeriesColours{"#0072b2", "#d55e00",      "#009e73", "#cc79a7",
                                    "#e69f00", "currentColor", "#56b4e9"};
/// Paths that start from the point: circle, square, triangles up and down, diamond, cross, plus
/// and triangle to the right. One more than there are colours, so that 56 series all differ.
constexpr std::array kMarks{"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
                            "m-3.5-3.5h7v7h-7z",
                            "m0-5l4.5 8h-9z",
                            "m0 5l4.5-8h-9z",
                            "m0-5l5 5l-5 5l-5-5z",
                            "m-4-4l8 8m0-8l-8 8",
                            "m-5 0h10m-5-5v10",
                            "m5 0l-8 4.5v-9z"};

bool can_show(Scale scale, double value) {
  return std::abs(value) < 1e100 && (scale != Scale::kLog || value > 1e-100);
}

/// An axis from one tick to another, which holds all its values.
class TickedAxis {
 public:
  TickedAxis(Scale scale, std::vector<double> values) : log_(scale == Scale::kLog) {
    if (values.empty()) values.push_back(1);
    if (scale == Scale::kLinearFromZero) values.push_back(0);
    const auto [low, high] = std::ranges::minmax(values);
    ticks_ = log_ ? log_ticks(low, high) : linear_ticks(low, high);
  }

  const std::vector<double>& ticks() const { return ticks_; }

  /// From 0 at the first tick to 1 at the last.
  double share(double value) const {
    const double first = ticks_.front();
    return log_ ? std::log(value / first) / std::log(ticks_.back() / first)
                : (value - first) / (ticks_.back() - first);
  }

 private:
  /// About five steps of 1, 2 or 5 times a power of ten.
  static std::vector<double> linear_ticks(double low, double high) {
    const double size = std::max(std::abs(low), std::abs(high));
    const double rough = std::max({high - low, size / 1000, size < 1e-100 ? 1.0 : 0.0}) / 6;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    const double step = power * (rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    std::vector<double> ticks;
    for (auto n = static_cast<int>(std::floor(low / step)); ticks.size() < 2 || ticks.back() < high;
         ++n) {
      ticks.push_back(n * step);
    }
    return ticks;
  }

  /// Powers of ten, and over a short range their doubles and fives too.
  static std::vector<double> log_ticks(double low, double high) {
    const double decades = std::log10(high / low);
    const std::vector<double> digits = decades < 3 ? std::vector{1., 2., 5.} : std::vector{1.};
    const int stride = 1 + static_cast<int>(decades / 9);
    std::vector<double> ticks;
    for (auto power = static_cast<int>(std::floor(std::log10(low)));; power += stride) {
      for (const double digit : digits) {
        const double tick = digit * std::pow(10, power);
        if (tick <= low) ticks.clear();
        ticks.push_back(tick);
        if (ticks.size() >= 2 && tick >= high) return ticks;
      }
    }
  }

  bool log_;
  std::vector<double> ticks_;
};

/// Where values fall in the picture.
struct PlotArea {
  TickedAxis across;
  TickedAxis up;
  double height;

  double x(double value) const { return kLeft + kPlotWidth * across.share(value); }
  double y(double value) const { return kTop + height * (1 - up.share(value)); }
};

PlotArea plot_area_of(const Chart& chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const ChartSeries& series : chart.series) {
    for (const ChartPoint& point : series.points) {
      xs.push_back(point.x);
      (chart.diagonal ? xs : ys).push_back(point.y);
    }
  }
  return {{chart.x.scale, xs},
          {chart.y.scale, chart.diagonal ? xs : ys},
          chart.diagonal ? kPlotWidth : kPlotWidth * 2 / 3};
}

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view attributes = "") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\"{}>{}</text>\n", x, y,
                     anchor, attributes, xml_text(text));
}

std::string stroke(std::string_view path, std::string_view colour,
                   std::string_view attributes = "") {
  return fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"{}\"{}/>\n", path, colour, attributes);
}

std::string tick_text(double tick) { return fmt::format("{:.8g}", tick); }

std::string axes(const Chart& chart, const PlotArea& area) {
  const double bottom = kTop + area.height;
  std::string svg;
  std::string grid;
  for (const double tick : area.across.ticks()) {
    grid += fmt::format("M{:.1f} {}V{}", area.x(tick), kTop, bottom);
    svg += label(area.x(tick), bottom + 18, "middle", tick_text(tick));
  }
  for (const double tick : area.up.ticks()) {
    grid += fmt::format("M{} {:.1f}h{}", kLeft, area.y(tick), kPlotWidth);
    svg += label(kLeft - 8, area.y(tick) + 4, "end", tick_text(tick));
  }
  svg += stroke(grid, "#e2e2e2", R"( class="grid")");
  svg += stroke(fmt::format("M{} {}V{}h{}", kLeft, kTop, bottom, kPlotWidth), "#555",
                R"( class="axis")");
  if (chart.diagonal) {
    svg += stroke(fmt::format("M{} {}L{} {}", kLeft, bottom, kLeft + kPlotWidth, kTop), "#555",
                  R"( class="axis" stroke-dasharray="5 4")");
  }
  return svg + label(kLeft, 26, "start", chart.title, R"( font-size="15" font-weight="bold")") +
         label(kLeft + kPlotWidth / 2, bottom + 42, "middle", chart.x.label) +
         label(-kTop - area.height / 2, 18, "middle", chart.y.label, " transform=\"rotate(-90)\"");
}

std::string mark(std::size_t series, double x, double y, std::string_view tooltip) {
  return fmt::format("<path d=\"M{:.1f} {:.1f}{}\">{}</path>\n", x, y,
                     kMarks[series % kMarks.size()],
                     tooltip.empty() ? "" : fmt::format("<title>{}</title>", xml_text(tooltip)));
}

/// A series with its line of the legend.
std::string series_svg(const ChartSeries& series, std::size_t index, const PlotArea& area) {
  const std::string_view colour = kSeriesColours[index % kSeriesColours.size()];
  std::string line;
  std::string marks;
  for (const ChartPoint& point : series.points) {
    const double x = area.x(point.x);
    const double y = area.y(point.y);
    line += fmt::format("{}{:.1f} {:.1f}", line.empty() ? 'M' : 'L', x, y);
    marks += mark(index, x, y, point.tooltip);
  }
  std::string svg;
  if (!series.name.empty()) {
    const double x = kLeft + kPlotWidth + 28;
    const double y = kTop + kLegendRow * (index + 0.5);
    line += fmt::format("M{} {}h20", x - 10, y);
    marks += mark(index, x, y, "");
    svg += label(x + 16, y + 4, "start", series.name);
  }
  if (series.line) svg += stroke(line, colour, R"( stroke-width="2")");
  if (series.marks) {
    svg += fmt::format(
        "<g stroke=\"{0}\" stroke-width=\"1.3\" fill=\"{0}\" fill-opacity=\"0.2\">\n{1}</g>\n",
        colour, marks);
  }
  return svg;
}

std::string point_labels(const Chart& chart, const PlotArea& area) {
  constexpr double kLineHeight = 12;
  struct Box {
    double left;
    double right;
    double y;
  };
  std::vector<Box> written;
  std::string svg;
  for (const ChartSeries& series : chart.series) {
    for (const ChartPoint& point : series.points) {
      const double width = kLetterWidth * point.label.size();
      const double x = area.x(point.x);
      const double left = x + width < kLeft + kPlotWidth ? x + 7 : x - 7 - width;
      const Box box{left, left + width, area.y(point.y) - 6};
      const auto covers = [&](const Box& other) {
        return box.left < other.right && other.left < box.right &&
               std::abs(box.y - other.y) < kLineHeight;
      };
      if (point.label.empty() || std::ranges::any_of(written, covers)) continue;
      written.push_back(box);
      svg += left > x ? label(box.left, box.y, "start", point.label)
                      : label(box.right, box.y, "end", point.label);
    }
  }
  return svg;
}

}  // namespace

std::string chart_svg(const Chart& chart) {
  Chart shown = chart;
  std::size_t hidden = 0;
  std::size_t longest_name = 0;
  for (ChartSeries& series : shown.series) {
    hidden += std::erase_if(series.points, [&](const ChartPoint& point) {
      return !can_show(chart.x.scale, point.x) || !can_show(chart.y.scale, point.y);
    });
    longest_name = std::max(longest_name, series.name.size());
  }
  const PlotArea area = plot_area_of(shown);
  const double width = kLeft + kPlotWidth + 56 + kLetterWidth * longest_name;
  const double height = kTop + std::max(area.height, kLegendRow * shown.series.size()) + kBottom;
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" "
      "viewBox=\"0 0 {0:.0f} {1:.0f}\" role=\"img\" font-family=\"sans-serif\" font-size=\"12\" "
      "fill=\"#222\">\n<title>{2}</title>\n<rect class=\"paper\" width=\"100%\" height=\"100%\" "
      "fill=\"#fff\"/>\n",
      width, height, xml_text(chart.title));
  svg += axes(shown, area);
  for (std::size_t i = 0; i < shown.series.size(); ++i) {
    svg += series_svg(shown.series[i], i, area);
  }
  svg += point_labels(shown, area);
  if (hidden > 0) svg += label(width - 8, height - 14, "end", fmt::format("{} off scale", hidden));
  return svg + "</svg>\n";
}

}  // namespace astra
