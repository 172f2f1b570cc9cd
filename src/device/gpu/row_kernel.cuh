// The GPU's kernel for a RowBatch. A real row is transformed as a complex line of half its length,
// whose real and imaginary parts are its even and its odd points. It follows stockham.cuh, and the
// code before both defines `work`, the members of FusedShape, `resident_blocks`, and `rows`, which
// a thread block takes together. Its bundles have one line.

// NOLINTBEGIN(*-implicit-widening-*): places within one line fit in 32 bits, which are faster
namespace batchelor {

struct Row {
  const RowBatch& a;
  Member me;
  int y, z;
  bool is_live;

  // Mode k of the field that starts at `offset` in the row, and has its modes `step` apart.
  __device__ Pair* mode(const RowModes& modes, int offset, int step, ThreadPlace k) const {
    const Index start = y * modes.y_pitch + z * modes.z_pitch + offset;
    return rows_are_shared ? static_cast<Pair*>(*k.in(modes.table)) + start
                           : k.in(static_cast<Pair*>(modes.first) + start, step);
  }
  __device__ Value read_mode(int offset, ThreadPlace k) const {
    return on_every_line(read_only(mode(a.in, offset, 3, k)));
  }

  __device__ __forceinline__ void inverse(int offset, Values& v) const {
    // All the loads come first, so that they are under way together.
    Values mirrors{};
    me.modes([&](int slot, ThreadPlace k) {
      v[slot] = {};
      if (k < row_modes) v[slot] = read_mode(offset, k);
      if (length - k < row_modes) mirrors[slot] = read_mode(offset, k.mirrored());
    });
    me.modes([&](int slot, ThreadPlace k) {
      const Value own{v[slot].real, k == 0 ? Bundle(0) : v[slot].imag};
      const Value mirror = conjugate(mirrors[slot]);
      v[slot] = own + mirror + turned<1>(fused_product(me.root(k), own - mirror));
    });
    me.inverse(v);
  }

  __device__ __forceinline__ void forward(int offset, int step, Values& v) const {
    me.forward(v);
    me.meet();
    me.modes([&](int slot, ThreadPlace k) {
      if (k == 0 || length - k < row_modes) me.at(k) = v[slot];
    });
    me.meet();
    me.modes([&](int slot, ThreadPlace k) {
      const Value mirror = conjugate(me.at(k == 0 ? k : k.mirrored()));
      const Value odd = fused_product(conjugate(me.root(k)), turned<-1>(v[slot] - mirror));
      v[slot] = Real(a.scale / 2) * (v[slot] + mirror + odd);
    });
    if (!is_live) return;
    me.modes([&](int slot, ThreadPlace k) {
      if (k < row_modes) *mode(a.out, offset, step, k) = of_line(v[slot], 0);
    });
  }

  __device__ void move_vector() const {
#pragma unroll 1
    for (int d = 0; d < 3; ++d) {
      Pair* const pairs =
          static_cast<Pair*>(a.points) + d * (a.component_pitch / 2) + (z * a.y_count + y) * length;
      Values v{};
      if constexpr (work == RowWork::to_points) {
        inverse(d, v);
        if (is_live)
          me.points([&](int slot, ThreadPlace n) { *n.in(pairs) = of_line(v[slot], 0); });
      } else {
        me.points([&](int slot, ThreadPlace n) { v[slot] = on_every_line(*n.in(pairs)); });
        forward(d, 3, v);
      }
    }
  }

  // Multiplies the even points together, and the odd ones.
  __device__ static Value times(Value p, Value q) { return {p.real * q.real, p.imag * q.imag}; }

  // The bits of numbers that are not negative are in the same order as the numbers, and NaN is
  // last.
  __device__ __forceinline__ void raise_speed(const Values& u, const Values& v,
                                              const Values& w) const {
    unsigned long long largest = 0;
    const auto take = [&](Bundle x, Bundle y, Bundle z) {
      const double speed = crossing_rate(a.wind[0] + x.of[0], a.wind[1] + y.of[0],
                                         a.wind[2] + z.of[0], a.per_spacing);
      largest = max(largest, static_cast<unsigned long long>(__double_as_longlong(speed)));
    };
    me.points([&](int slot, int) {
      take(u[slot].real, v[slot].real, w[slot].real);
      take(u[slot].imag, v[slot].imag, w[slot].imag);
    });
    constexpr unsigned long long infinity = 0x7ffULL << 52;
    auto* const all = reinterpret_cast<unsigned long long*>(a.speed);
    if (largest > __ldcg(all)) atomicMax(all, min(largest, infinity));
  }

  __device__ void multiply() const {
    Values u{}, v{}, w{};
    inverse(0, u);
    inverse(1, v);
    inverse(2, w);
    if (a.speed != nullptr) raise_speed(u, v, w);
#pragma unroll 1
    for (int field = 0; field < stress_components + (scalars > 0 ? a.scalars : 0); ++field) {
      Values product{};
      const auto fill = [&](auto value) { me.points([&](int s, int) { product[s] = value(s); }); };
      me.points([&](int s, int) { u[s] = afresh(u[s]), v[s] = afresh(v[s]); });
      if (field == 0) fill([&](int s) { return times(u[s] - w[s], u[s] + w[s]); });
      if (field == 1) fill([&](int s) { return times(v[s] - w[s], v[s] + w[s]); });
      if (field == 2) fill([&](int s) { return times(u[s], v[s]); });
      if (field == 3) fill([&](int s) { return times(u[s], w[s]); });
      if (field == 4) fill([&](int s) { return times(v[s], w[s]); });
#pragma unroll 1
      for (int d = 0; scalars > 0 && field >= stress_components && d < 3; ++d) {
        Values g{};
        inverse(3 * (1 + field - stress_components) * width + d, g);
        fill([&](int s) { return product[s] + times(d == 0 ? u[s] : d == 1 ? v[s] : w[s], g[s]); });
      }
      forward(field * width, 1, product);
    }
  }
};

// A thread beyond the last row repeats that row and writes nothing, since its team must still meet.
extern "C" __global__ void __launch_bounds__(rows* team, resident_blocks) kernel(const RowBatch a) {
  const int y = blockIdx.x * rows + threadIdx.y;
  const Member me{int(threadIdx.x),
                  shared_values + threadIdx.y * (length + length / least_gap_after), a.roots, 2};
  const Row row{a, me, min(y, int(a.y_count) - 1), int(blockIdx.y), y < a.y_count};
  if constexpr (work == RowWork::products) {
    row.multiply();
  } else {
    row.move_vector();
  }
}

}  // namespace batchelor
// NOLINTEND(*-implicit-widening-*)
