cmake_minimum_required(VERSION 3.20)
project(sample CXX)
enable_testing()
include("${ROOKSCOPE_CMAKE}")

add_executable(game main.cpp)
rookscope_add_visualizers(game LAYOUTS stack.layout LINT)

add_subdirectory(library)
add_executable(carrier main.cpp)
target_link_libraries(carrier PRIVATE stack-library)
