# A user's project. It fetches Orlop if REPOSITORY is given, and otherwise finds it installed.
cmake_minimum_required(VERSION 3.21)
project(consumer VERSION 7 LANGUAGES C)

if(REPOSITORY)
  set(ORLOP_GPU OFF)
  include(FetchContent)
  FetchContent_Declare(orlop GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(orlop)
else()
  find_package(orlop 0.1 REQUIRED)
endif()

foreach(library orlop orlop_static)
  add_executable(with_${library} train.c)
  target_link_libraries(with_${library} PRIVATE orlop::${library})
endforeach()

enable_testing()
install(TARGETS with_orlop_static)
