add_layer(
  numerics
  SOURCES clock.cpp formula_bounds.cpp formula_code.cpp formula_field.cu formula_parts.cpp
          formula_program.cpp formula_step.cpp fused_fft.cpp interval.cpp library_fft.cpp
          line_resampler.cu pencils.cpp resample.cpp slab_route.cpp
          spline_adjoint.cu spline_velocity.cu step_survey.cpp
  USES batchelor_comm)
