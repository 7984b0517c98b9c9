find_package(Threads REQUIRED)

add_executable(fma_peak fma_peak.c)
target_link_libraries(fma_peak PRIVATE Threads::Threads)
# In any build type, the loop must become fused multiply-adds on registers.
target_compile_options(fma_peak PRIVATE -O2 -ffp-contract=fast)
