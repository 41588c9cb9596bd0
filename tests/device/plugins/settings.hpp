// The test plugins take their faults and delays from the environment, which workers inherit.
#pragma once

#include <chrono>
#include <cstdlib>
#include <thread>

// 0 if the variable is not set.
inline long setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

inline void delay_by(const char* name) {
  std::this_thread::sleep_for(std::chrono::milliseconds(setting(name)));
}
