// A complex FFT that a team of threads makes together, by Stockham's method. Each thread holds up
// to `values_held` values in its registers, and the team trades them through shared memory between
// the stages. NVRTC compiles it for each length, after bundle.cuh and the code that defines:
//
//   values_held       the most that a thread holds of a line, which is also the largest radix;
//   length, team      the points of a line, and the threads that share it;
//   lanes             the bundles of lines that are interleaved in shared memory;
//   Inverse, Forward  the radices of the stages, which one direction takes in the other's reverse;
//   cosines, sines    those of 2 pi k / radix, as [radix][k].

// NOLINTBEGIN(*-implicit-widening-*): places within one line fit in 32 bits, which are faster
namespace batchelor {

// The product of two complex numbers, in four operations where `*` takes six.
__device__ inline Value fused_product(Value a, Value b) {
  return {fma(a.real, b.real, -a.imag * b.imag), fma(a.real, b.imag, a.imag * b.real)};
}

// Multiplies by i if Sign is 1, and by -i if it is -1.
template <int Sign>
__device__ Value turned(Value a) {
  return Sign > 0 ? Value{-a.imag, a.real} : Value{a.imag, -a.real};
}

using Values = Value[values_held];

// Transforms the first Radix values in place. Sign is that of the exponent.
template <int Radix, int Sign>
__device__ __forceinline__ void butterfly(Value* v) {
  constexpr int half = Radix / 2;
  if constexpr (Radix % 2 == 0) {
    Value even[half], odd[half];
#pragma unroll
    for (int k = 0; k < half; ++k) even[k] = v[2 * k], odd[k] = v[2 * k + 1];
    butterfly<half, Sign>(even);
    butterfly<half, Sign>(odd);
#pragma unroll
    for (int k = 0; k < half; ++k) {
      const Value twiddled =
          k == 0           ? odd[k]
          : 4 * k == Radix ? turned<Sign>(odd[k])
                           : fused_product({cosines[Radix][k], Sign * sines[Radix][k]}, odd[k]);
      v[k] = even[k] + twiddled;
      v[k + half] = even[k] - twiddled;
    }
  } else if constexpr (Radix > 1) {
    // The constant part is taken out of the sums first, so that it leaves exact zeros.
    Value sums[half], differences[half];
    const Value first = v[0];
#pragma unroll
    for (int j = 0; j < half; ++j) {
      const Value sum = v[j + 1] + v[Radix - 1 - j];
      differences[j] = v[j + 1] - v[Radix - 1 - j];
      sums[j] = sum - 2 * first;
      v[0] = v[0] + sum;
    }
#pragma unroll
    for (int k = 1; k <= half; ++k) {
      Value even{}, odd{};
#pragma unroll
      for (int j = 0; j < half; ++j) {
        const Real c = cosines[Radix][k * (j + 1) % Radix], s = sines[Radix][k * (j + 1) % Radix];
        even = {fma(c, sums[j].real, even.real), fma(c, sums[j].imag, even.imag)};
        odd = {fma(s, differences[j].real, odd.real), fma(s, differences[j].imag, odd.imag)};
      }
      v[k] = even + turned<Sign>(odd);
      v[Radix - k] = even - turned<Sign>(odd);
    }
  }
}

// A place along a line. The compiler knows its second part, and kept apart from the thread's own,
// that becomes the constant of a load or a store and costs no arithmetic.
struct ThreadPlace {
  int own;
  int known = 0;

  __device__ operator int() const { return own + known; }
  __device__ ThreadPlace mirrored() const { return {length - own, -known}; }
  // Its address in a line whose values are `step` apart.
  template <class T>
  __device__ T* in(T* line, Index step = 1) const {
    T* own_part = line + own * step;
    asm("" : "+l"(own_part));  // or the compiler would merge the two parts again
    return own_part + known * step;
  }
};

// One thread's part in the transform of one line.
struct Member {
  int number;         // within the team
  Value* shared;      // the line's first value in shared memory
  const void* roots;  // exp(2 pi i n / length) is at n * root_step
  int root_step;

  // The banks of shared memory hold 128 bytes. The place's two parts can be kept apart if the known
  // one is whole runs between gaps, or `stays_in_run`.
  template <int GapAfter = 128 / sizeof(Value)>
  __device__ Value& at(ThreadPlace n, bool stays_in_run = false) const {
    if (!stays_in_run && n.known % GapAfter != 0) n = ThreadPlace{int(n)};
    Value* const own = shared + (n.own + unsigned(n.own) / GapAfter) * lanes;
    return own[(n.known + n.known / GapAfter) * lanes];
  }

  __device__ Value root(ThreadPlace n) const {
    return on_every_line(read_only(n.in(static_cast<const Pair*>(roots))));
  }

  __device__ static void meet() {
    if constexpr (lanes == 1 && 32 % team == 0) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  // Calls visit(slot, b) for each of the thread's butterflies b, whose values start at that slot.
  template <int Radix, class Visit>
  __device__ __forceinline__ void butterflies(Visit visit) const {
    constexpr int count = length / Radix;
#pragma unroll
    for (int round = 0; round * team < count; ++round) {
      const int own = afresh(number);
      __builtin_assume(own >= 0 && own < team);
      const int b = own + round * team;
      if ((round + 1) * team <= count || b < count) visit(round * Radix, b);
    }
  }

  // Calls visit(slot, n) for each ThreadPlace n of the line that the thread holds before a stage of
  // this radix. It holds the same ones after the last stage.
  template <int Radix, class Visit>
  __device__ __forceinline__ void values(Visit visit) const {
    butterflies<Radix>([&](int slot, int b) {
#pragma unroll
      for (int i = 0; i < Radix; ++i) visit(slot + i, ThreadPlace{b, i * (length / Radix)});
    });
  }

  // Done is the product of the earlier stages' radices.
  template <int Sign, int Done, int Radix, int... Later>
  __device__ __forceinline__ void stages(Values& v) const {
    butterflies<Radix>([&](int slot, int b) {
      if constexpr (Done > 1) {
        // Multiplying for the powers costs less than fetching them.
        Value powers[Radix];
        powers[1] = root({b % Done * (length / (Done * Radix)) * root_step});
        if (Sign < 0) powers[1] = conjugate(powers[1]);
#pragma unroll
        for (int i = 1; i < Radix; ++i) {
          if (i > 1) powers[i] = fused_product(powers[i / 2], powers[i - i / 2]);
          v[slot + i] = fused_product(powers[i], v[slot + i]);
        }
      }
      butterfly<Radix, Sign>(v + slot);
    });
    if constexpr (sizeof...(Later) > 0) {
      // A first stage of a large radix writes runs, which must start an odd distance apart.
      constexpr int gap_after =
          Done == 1 && Radix > least_gap_after && Radix % 2 == 0 ? Radix : 128 / sizeof(Value);
      meet();
      butterflies<Radix>([&](int slot, int b) {
#pragma unroll
        for (int i = 0; i < Radix; ++i)
          at<gap_after>({(b - b % Done) * Radix + b % Done, i * Done},
                        gap_after % (Done * Radix) == 0) = v[slot + i];
      });
      meet();
      values<Radices<Later...>::first>(
          [&](int slot, ThreadPlace n) { v[slot] = at<gap_after>(n); });
      stages<Sign, Done * Radix, Later...>(v);
    }
  }

  template <int Sign, int... Radix>
  __device__ __forceinline__ void transform(Radices<Radix...>, Values& v) const {
    stages<Sign, 1, Radix...>(v);
  }
  __device__ __forceinline__ void inverse(Values& v) const { transform<1>(Inverse{}, v); }
  __device__ __forceinline__ void forward(Values& v) const { transform<-1>(Forward{}, v); }

  // The modes that a thread holds before an inverse and after a forward transform, and the points
  // that it holds between the two.
  template <class Visit>
  __device__ __forceinline__ void modes(Visit visit) const {
    values<Inverse::first>(visit);
  }
  template <class Visit>
  __device__ __forceinline__ void points(Visit visit) const {
    values<Forward::first>(visit);
  }
};

extern __shared__ Value shared_values[];

}  // namespace batchelor
// NOLINTEND(*-implicit-widening-*)
