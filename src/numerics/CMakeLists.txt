add_layer(
  numerics
  SOURCES clock.cpp formula_bounds.cpp formula_code.cpp formula_edges.cpp formula_field.cpp
          formula_parts.cpp formula_row.cpp formula_step.cpp formula_walk.cpp
          fused_fft.cpp interval.cpp library_fft.cpp
          line_resampler.cu pencils.cpp resample.cpp slab_route.cpp
          spline_adjoint.cu spline_velocity.cu step_survey.cpp
  USES batchelor_comm)
# Every kernel that evaluates a formula begins with these.
set(headers ${PROJECT_SOURCE_DIR}/include/batchelor)
set(formula_prelude ${headers}/core/portable.hpp ${headers}/core/operation.hpp
                    ${headers}/numerics/formula_block.hpp ${CMAKE_CURRENT_SOURCE_DIR}/formula_on_grid.cuh
                    ${CMAKE_CURRENT_SOURCE_DIR}/block_sum.cuh)
set(formula_prelude ${formula_prelude} PARENT_SCOPE)
embed_code(batchelor_numerics field_prelude_code.inc ${formula_prelude} field_arguments.hpp)
embed_code(batchelor_numerics field_kernel_code.inc field_kernel.cuh)
