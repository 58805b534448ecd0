#pragma once

#include <map>
#include <string>
#include <vector>

#include "astra/report/page/page.h"
#include "astra/tools/sweep/study/hardware_study.h"

namespace astra {

/// study.csv, study.json and front.svg: the content of each, by its name.
std::map<std::string, std::string> study_files(const HardwareStudy& study,
                                               const std::vector<StudyRow>& rows);

/// For a terminal: the clusters, the front, and the answer to the goal.
std::string study_table(const HardwareStudy& study, const std::vector<StudyRow>& rows);

/// The first screen of a study's page: the answer to its goal, the front and the clusters.
page::Section study_section(const HardwareStudy& study, const std::vector<StudyRow>& rows);

}  // namespace astra
