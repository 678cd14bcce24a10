// Tells the user of code that has no PTX: once for each library, and not if the program has another way.
#pragma once
#include <string>

#include "image/image.h"

namespace transom::core {

struct OnlySass {
  std::string origin, message;
  bool is_for_other_gpus;
};

// The program or library in whose memory an image lies. Empty if there is none.
std::string origin_of(const image::Image& image);
// With the kernel that was asked for, or else with one of the image's.
std::string describe_sass(const image::Image& image, const std::string& origin, std::string_view kernel,
                          const image::NoPtx& error);
void note_ptx_from(const std::string& origin);
// A library that has PTX may also have kernels for particular GPUs, which it tries and does without.
bool is_worth_reporting(const OnlySass& sass);

// A program that loads a module by hand may have others to try. The message waits until it asks for an
// error's text, ends, or lets a second go by; and is dropped if another module loads first.
void hold_sass_message(std::string message);
void release_sass_message();
void drop_sass_message();

}  // namespace transom::core
