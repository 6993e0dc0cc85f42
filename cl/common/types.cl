/* Single elements of each type in use. For a type T, the host writes its row of the table in src/core/types.c: bytes_T,
 * bits_T (the OpenCL type that holds it), value_T (the one that it is computed in), and DECODE_T and ENCODE_T, which
 * turn `a` from the first into the second and back. A number of lanes `n` is empty for a single element. */

#define VECTOR(type, n) PASTE(type, n)
#define CONVERT(type, n, a) PASTE(convert_, VECTOR(type, n))(a)
#define AS(type, n, a) PASTE(as_, VECTOR(type, n))(a)

/* Functions that only some programs call would be warned of as unused. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunused-function"
#pragma clang diagnostic ignored "-Wunused-variable"
#endif

/* Oclgrind's optimiser makes a vector of single bits of a bool's codec, and Oclgrind then widens a true one to 255. */
#if defined(NO_INLINING) && defined(bytes_boolean)
#pragma clang optimize off
#endif

#define DEFINE_CODEC(type, n)                                                                                          \
    INLINE VECTOR(value_##type, n) decode##n##_##type(VECTOR(bits_##type, n) a) {                                      \
        return DECODE_##type(n);                                                                                       \
    }                                                                                                                  \
    INLINE VECTOR(bits_##type, n) encode##n##_##type(VECTOR(value_##type, n) a) {                                      \
        VECTOR(bits_##type, n) bits;                                                                                   \
        return ENCODE_##type(n);                                                                                       \
    }

#define DEFINE_SINGLE_CODEC(type) DEFINE_CODEC(type, )
#define DEFINE_SINGLE_ACCESS(type)                                                                                     \
    INLINE value_##type load_##type(__global const type *from) {                                                       \
        return decode_##type(*from);                                                                                   \
    }                                                                                                                  \
    INLINE void store_##type(__global type *to, value_##type value) {                                                  \
        *to = encode_##type(value);                                                                                    \
    }

EACH_TYPE(DEFINE_SINGLE_CODEC)
EACH_TYPE_BUT_HALF(DEFINE_SINGLE_ACCESS)

/* OpenCL has its own loads and stores for half, which GPUs do in one instruction. */
#define load_half(pointer) vload_half(0, pointer)
#define store_half(pointer, value) vstore_half_rte(value, 0, pointer)

/* LOAD(src, pointer) reads a value from a buffer of src's type. */
#define LOAD(name, pointer) PASTE(load_, name##_t)(pointer)
#define STORE(name, pointer, value) PASTE(store_, name##_t)(pointer, value)
#define ELEMENT_BYTES(name) PASTE(bytes_, name##_t)

/* The unsigned type of an element's size. */
#define UNSIGNED_OF(name) PASTE(unsigned_in_, ELEMENT_BYTES(name))
#define unsigned_in_1 uchar
#define unsigned_in_2 ushort
#define unsigned_in_4 uint
#define unsigned_in_8 ulong
