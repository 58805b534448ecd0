#include "astra/tools/calibrate/least_squares.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "system/core/threads.h"

namespace astra {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMostJacobians = 40;
constexpr int kMostStepsEach = 8;
constexpr int kReweightings = 8;
constexpr double kLeastDamping = 1e-9;
constexpr double kMostDamping = 1e3;

double share_of(const FitVariable& variable, double value) {
  const auto& [start, least, most, firmness] = variable;
  if (least == most) return 0;
  value = std::clamp(value, least, most);
  return least > 0 ? std::log(value / least) / std::log(most / least)
                   : (value - least) / (most - least);
}

double value_at(const FitVariable& variable, double share) {
  const auto& [start, least, most, firmness] = variable;
  if (share == share_of(variable, start)) return std::clamp(start, least, most);
  return std::clamp(
      least > 0 ? least * std::pow(most / least, share) : least + share * (most - least), least,
      most);
}

/// The step s that minimises s'Hs / 2 + g's while `from` + s stays in the unit box: variables that
/// would leave it are held at the edge, the one that gets there first each time.
VectorXd bounded_step(const MatrixXd& hessian, const VectorXd& gradient, const VectorXd& from) {
  MatrixXd system = hessian;
  VectorXd right = -gradient;
  const auto hold = [&](Index i, double step) {
    right -= system.col(i) * step;
    system.row(i).setZero();
    system.col(i).setZero();
    system(i, i) = 1;
    right[i] = step;
  };
  for (Index i = 0; i < from.size(); ++i) {
    if ((from[i] <= 0 && gradient[i] > 0) || (from[i] >= 1 && gradient[i] < 0)) hold(i, 0);
  }
  while (true) {
    VectorXd step = system.llt().solve(right);
    Index first = -1;
    double reach = 1;
    for (Index i = 0; i < from.size(); ++i) {
      const double room = step[i] < 0 ? from[i] : 1 - from[i];
      if (room < reach * std::abs(step[i])) {
        first = i;
        reach = room / std::abs(step[i]);
      }
    }
    if (first < 0) return step;
    hold(first, step[first] < 0 ? -from[first] : 1 - from[first]);
  }
}

class Solver {
 public:
  Solver(const std::vector<FitVariable>& variables, const std::vector<FitResidual>& residuals,
         const FitSettings& settings)
      : variables_(variables),
        residuals_(residuals),
        settings_(settings),
        start_(variables.size()),
        pull_(variables.size()),
        jacobian_(MatrixXd::Zero(residuals.size(), variables.size())) {
    for (Index j = 0; j < start_.size(); ++j) {
      start_[j] = share_of(variables[j], variables[j].start);
      pull_[j] = settings.pull * variables[j].firmness;
    }
    here_ = visit(start_);
  }

  std::vector<double> solve() {
    for (int round = 0; round < kMostJacobians; ++round) {
      const double before = here_.cost;
      differentiate();
      while (!try_step() && damping_ < kMostDamping) damping_ = std::max(10 * damping_, 1e-3);
      if (!gained_on(before)) break;
      for (int step = 1; step < kMostStepsEach; ++step) {
        const double last = here_.cost;
        if (!try_step() || !gained_on(last)) break;
      }
    }
    return values_at(here_.shares);
  }

 private:
  struct Point {
    VectorXd shares;
    VectorXd residuals;
    double cost = 0;
  };

  bool gained_on(double cost) const { return here_.cost < cost * (1 - settings_.tolerance); }

  double loss(double residual) const {
    const double scale = settings_.outlier_scale;
    const double stretch = std::hypot(1, residual / scale);
    if (!settings_.rejection_scale) return 2 * residual * residual / (stretch + 1);
    const double ratio = scale / *settings_.rejection_scale;
    const double rest = std::sqrt(1 - ratio * ratio);
    return 2 * scale * scale / (ratio * rest) *
           (std::atan(stretch * ratio / rest) - std::atan(ratio / rest));
  }

  /// Its inverse is the weight with which r^2 has the loss's slope.
  double stretch(double residual) const {
    const double far = settings_.rejection_scale ? residual / *settings_.rejection_scale : 0;
    return std::hypot(1, residual / settings_.outlier_scale) * (1 + far * far);
  }

  std::vector<double> values_at(const VectorXd& shares) const {
    std::vector<double> values;
    for (Index j = 0; j < shares.size(); ++j) values.push_back(value_at(variables_[j], shares[j]));
    return values;
  }

  Point visit(const VectorXd& shares) const {
    Point point{shares, VectorXd(residuals_.size()), pull_.dot((shares - start_).cwiseAbs2())};
    const std::vector<double> values = values_at(shares);
    in_parallel(residuals_.size(), 0,
                [&](Index i) { point.residuals[i] = residuals_[i].value(values); });
    for (Index i = 0; i < jacobian_.rows(); ++i) {
      point.cost += residuals_[i].weight * loss(point.residuals[i]);
    }
    return point;
  }

  void differentiate() {
    const std::vector<double> values = values_at(here_.shares);
    in_parallel(residuals_.size(), 0, [&](Index i) {
      std::vector<double> moved = values;
      for (const int j : residuals_[i].variables) {
        const double step = here_.shares[j] > 0.5 ? -settings_.difference : settings_.difference;
        moved[j] = value_at(variables_[j], here_.shares[j] + step);
        jacobian_(i, j) = (residuals_[i].value(moved) - here_.residuals[i]) / step;
        moved[j] = values[j];
      }
    });
  }

  /// Minimises the cost as if the residuals were linear, which evaluates none of them.
  VectorXd linear_step() const {
    VectorXd step = VectorXd::Zero(start_.size());
    for (int pass = 0; pass < kReweightings; ++pass) {
      MatrixXd hessian = (pull_.array() + damping_).matrix().asDiagonal();
      VectorXd gradient = pull_.cwiseProduct(here_.shares - start_);
      for (Index i = 0; i < jacobian_.rows(); ++i) {
        const double expected = here_.residuals[i] + jacobian_.row(i).dot(step);
        const double weight = residuals_[i].weight / stretch(expected);
        for (const int j : residuals_[i].variables) {
          gradient[j] += weight * jacobian_(i, j) * here_.residuals[i];
          for (const int k : residuals_[i].variables) {
            hessian(j, k) += weight * jacobian_(i, j) * jacobian_(i, k);
          }
        }
      }
      step = bounded_step(hessian, gradient, here_.shares);
    }
    return step;
  }

  /// Broyden's update, which leaves alone the derivatives that are 0.
  void learn_from(const Point& next) {
    const VectorXd step = next.shares - here_.shares;
    for (Index i = 0; i < jacobian_.rows(); ++i) {
      const VectorXd seen = (jacobian_.row(i).transpose().array() != 0).select(step, 0);
      if (seen.squaredNorm() < settings_.difference * settings_.difference) continue;
      const double surprise = next.residuals[i] - here_.residuals[i] - jacobian_.row(i).dot(step);
      jacobian_.row(i) += surprise / seen.squaredNorm() * seen.transpose();
    }
  }

  /// Moves on if that lowers the cost.
  bool try_step() {
    Point next = visit((here_.shares + linear_step()).cwiseMax(0).cwiseMin(1));
    if (!(next.cost < here_.cost)) return false;
    learn_from(next);
    here_ = std::move(next);
    damping_ = std::max(damping_ / 10, kLeastDamping);
    return true;
  }

  const std::vector<FitVariable>& variables_;
  const std::vector<FitResidual>& residuals_;
  FitSettings settings_;
  VectorXd start_;
  VectorXd pull_;
  MatrixXd jacobian_;
  Point here_;
  double damping_ = kLeastDamping;
};

}  // namespace

std::vector<double> least_squares(const std::vector<FitVariable>& variables,
                                  const std::vector<FitResidual>& residuals,
                                  const FitSettings& settings) {
  return Solver(variables, residuals, settings).solve();
}

}  // namespace astra
