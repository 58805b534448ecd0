#include "astra/presets/platform.h"

#include "astra/presets/profile_file.h"

namespace astra {

Platform platform_for(const GpuSpec& gpu, const std::string& stack, const std::string& profile) {
  const TextFile gpu_file = preset_file("gpus", "GPU", gpu.file.empty() ? gpu.name : gpu.file);
  Platform platform{library_for(gpu, profile), read_accelerator(JsonValue::parse(gpu_file)),
                    read_stack(preset_file("stacks", "stack", stack))};
  if (is_profile_path(profile)) {
    const ProfileFile fitted = read_profile_file(read_text_file(profile));
    fitted.apply(platform.accelerator);
    fitted.apply(platform.stack);
  }
  return platform;
}

}  // namespace astra
