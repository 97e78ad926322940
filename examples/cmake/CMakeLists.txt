cmake_minimum_required(VERSION 3.20)
project(depots C)

find_program(TFC tfc REQUIRED)
find_package(Threads REQUIRED)
set(TFC_FLAGS --cpu baseline CACHE STRING "More options for tfc compile, such as --target")

# The model is compiled like any other source, and again whenever its file changes.
set(demo ${CMAKE_CURRENT_SOURCE_DIR}/../demo)
add_custom_command(
  OUTPUT depots.o depots.h
  COMMAND ${TFC} compile ${demo}/model.py:depots -o depots.o ${TFC_FLAGS}
  DEPENDS ${demo}/model.py
  VERBATIM)

add_library(depots STATIC depots.o depots.h)
set_target_properties(depots PROPERTIES LINKER_LANGUAGE C)
target_include_directories(depots PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(depots PUBLIC Threads::Threads m)

add_executable(place_depots ${demo}/main.c)
target_link_libraries(place_depots PRIVATE depots)
