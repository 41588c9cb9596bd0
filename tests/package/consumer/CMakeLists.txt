cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(opgauge 0.1 REQUIRED COMPONENTS kernels)
add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE opgauge::kernels)
