// What all of Unique's kernels share. The program defines Key, Position, Word, which holds an
// element, and WIDTH(codec), the element's size.

enum {
  ITEMS = 4,  // that a thread has in flight in the table's kernels
  TILE = ITEMS * 256,
  RANKED_PER_GROUP = 8,
  BATCH = 8,  // elements of a slice that a thread has in flight
};

// The mail is the count above these flags.
enum { POSTED = 1, GAVE_UP = 2, HASHES_COLLIDE = 4, LEADS_TIE = 8, FLAG_BITS = 4 };

typedef struct {
  u64 sign;      // the bit, or 0 if there is none
  u64 infinity;  // its bits, or 0 for an integer
  int width;
  int is_boolean;
} Codec;

// `count` slices, each of `length` elements that lie in runs. Strides are in bytes.
typedef struct {
  i64 origin;
  i64 count;
  i64 stride;
  i64 length;
  i64 run;
  i64 run_stride;
  i64 element_stride;
  // From a lane's position to its next are so many bytes, and so many elements beyond whole runs.
  i64 lane_stride;
  i64 lane_rest;
} Slices;

// How the threads of a group share slices: a team of 2^lane_shift takes a chunk of one.
typedef struct {
  i64 count;
  i64 chunk;
  int lane_shift;
  int lanes_are_adjacent;  // else adjacent threads take adjacent slices
} Walk;

// Where the arrays lie in the scratch buffer, in bytes. Each method has its own.
typedef struct {
  i64 flags;     // u32
  i64 totals;    // Position[2]: the keys that entered the table, and that were listed
  i64 earliest;  // Position[2]: the first zero, and the first NaN or true
  i64 common;    // u64: all slices are equal before this position

  i64 table;   // Key, by slot
  i64 firsts;  // Position, by slot
  i64 counts;  // Position, by slot
  i64 places;  // Position, by slot: the group's place in the outputs
  i64 leads;   // Key, by slot: the slice's leading elements

  i64 keys;      // Key: what is sorted
  i64 payloads;  // Position: the slot or the element that each key belongs to
  i64 spare_keys;
  i64 spare_payloads;

  i64 hashes;  // u64, by slice
  i64 prints;  // u32: a set of the leads' fingerprints
  i64 pairs;   // u64, by pair of listed slices: their first difference
  i64 chosen;  // Position, by place: the group's first slice

  i64 tile_runs;  // Position, by tile of the sorted keys: how many runs begin before it
  i64 ranks;      // Position, by element: how many first occurrences come before it
  i64 starts;     // Position, by run
} Arrays;

typedef struct {
  Codec codec;
  Slices input;
  Slices output;
  Walk walk;
  Arrays at;
  i64 index_origin;
  i64 inverse_origin;
  i64 counts_origin;

  u64 seed;
  i64 slots;  // a power of two; one more follows, for the key that marks a free slot
  i64 tiles_per_task;
  i64 distinct;
  i64 position;  // from which slices are keyed
  i64 ones_bytes;  // clear_scratch sets the bits up to here, and then clears them
  i64 cleared_bytes;
  int probe_limit;   // 0 if the table has room for every key
  int merged_shift;  // runs of 2^merged_shift slices are in order

  int is_sorted;
  int splits_nans;
  int of_slices;  // whether the table's keys are the hashes of slices
  int tracks_firsts;
  int has_payloads;
  int wants_index;
  int wants_inverse;
  int wants_counts;
} Job;

#ifdef KERNEL

#define UNIQUE_KERNEL(name)                                                          \
  GROUP_KERNEL name(ARGUMENTS(Job) job, BUFFER input, BUFFER scratch, BUFFER values, \
                    BUFFER index, BUFFER inverse, BUFFER counts, BUFFER mailbox)

#define NOWHERE (~(Position)0)
#define FREE (~(Key)0)

INLINE Word load_word(const Codec* codec, BUFFER address) {
  if (WIDTH(codec) == 4) return *AT(u32, address, 0);
  if (WIDTH(codec) == 2) return *AT(u16, address, 0);
  if (WIDTH(codec) == 1) return *address;
  return (Word)*AT(u64, address, 0);
}

INLINE void store_word(const Codec* codec, BUFFER address, Word bits) {
  if (WIDTH(codec) == 4) {
    *AT(u32, address, 0) = (u32)bits;
  } else if (WIDTH(codec) == 2) {
    *AT(u16, address, 0) = (u16)bits;
  } else if (WIDTH(codec) == 1) {
    *address = (u8)bits;
  } else {
    *AT(u64, address, 0) = bits;
  }
}

INLINE Word load_element(const Job* job, BUFFER input, i64 element) {
  return load_word(&job->codec, input + job->input.origin + element * job->input.stride);
}

// A key is unsigned, as wide as the element, and has its order. Both zeros give the sign bit, and
// every NaN all ones.
INLINE Word key_of(const Codec* codec, Word bits) {
  const Word top = (Word)codec->sign;
  if (codec->infinity == 0) return codec->is_boolean ? (Word)(bits != 0) : bits ^ top;
  const Word magnitude = bits & (top - 1);
  if (magnitude > (Word)codec->infinity) return top | (top - 1);
  return bits & top ? top - magnitude : top + magnitude;
}

INLINE bool is_nan_key(const Codec* codec, Word key) {
  return codec->infinity != 0 && key == (Word)(codec->sign | (codec->sign - 1));
}

// Whether several bit patterns have this key.
INLINE bool is_ambiguous(const Codec* codec, Word key) {
  if (codec->infinity == 0) return codec->is_boolean && key != 0;
  return key == (Word)codec->sign || is_nan_key(codec, key);
}

// Where an ambiguous key's first occurrence is kept, if those of all keys are not.
INLINE GLOBAL Position* earliest_of(const Job* job, BUFFER scratch, Word key) {
  return AT(Position, scratch, job->at.earliest) + (key != (Word)job->codec.sign);
}

// `first` matters only if the job tracks it.
INLINE void write_value(const Job* job, BUFFER input, BUFFER scratch, BUFFER values, i64 place,
                        Word key, Position first) {
  const Codec* codec = &job->codec;
  const Word top = (Word)codec->sign;
  Word bits = codec->infinity == 0 || key > top ? key ^ top : top | (top - key);
  if (is_ambiguous(codec, key)) {
    bits = load_element(job, input, job->tracks_firsts ? first : *earliest_of(job, scratch, key));
  }
  store_word(codec, values + job->output.origin + place * WIDTH(codec), bits);
}

// The finalisers of SplitMix64 and of MurmurHash3: bijections that spread each bit over the word.
INLINE u64 scramble(u64 x) {
  x = (x ^ x >> 30) * (u64)0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * (u64)0x94d049bb133111eb;
  return x ^ x >> 31;
}

INLINE Key hash_of(const Job* job, Key key) {
  if (sizeof(Key) == 8) return (Key)scramble(key ^ job->seed);
  u32 x = (u32)key ^ (u32)job->seed;
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

INLINE Position home_slot(const Job* job, Key key) {
  const Position slots = (Position)job->slots;
  return key == FREE ? slots : (Position)hash_of(job, key) & (slots - 1);
}

// Steps of 1, 2, 3... visit every slot, and form no long clusters.
INLINE Position next_slot(const Job* job, Position slot, Position probes) {
  return (slot + probes) & (Position)(job->slots - 1);
}

// For a key that is in the finished table.
INLINE Position slot_of(const Job* job, BUFFER scratch, Key key) {
  Position slot = home_slot(job, key);
  for (Position probes = 1; key != FREE && AT(Key, scratch, job->at.table)[slot] != key; ++probes) {
    slot = next_slot(job, slot, probes);
  }
  return slot;
}

#endif
