#include "tf_ops/trail.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

namespace samebits_tf {
namespace {

constexpr size_t kMostSources = 32;
constexpr size_t kMostMarks = 255;

// A NaN comes from a NaN if one arrives, and else from an infinity, as in inf - inf. An infinity
// comes only from an infinity.
Mark Explanation(uint8_t kind, const std::vector<const Mark*>& arriving) {
  const bool from_nans =
      kind == SAMEBITS_NAN &&
      std::any_of(arriving.begin(), arriving.end(), [](auto* mark) { return mark->IsNan(); });
  Mark found;
  for (const Mark* mark : arriving) {
    if (mark->IsNan() == from_nans) {
      found.Add(*mark);
    }
  }
  return found;
}

// Arithmetic passes on each NaN and infinity whatever the other operand is, so any one of those at
// an element explains the result. The first is best, since a NaN often gives rise to later ones.
// Only a NaN made of two infinities needs both.
void KeepTheClearest(bool is_nan, std::vector<const Mark*>& arriving) {
  const auto rank = [&](const Mark* mark) {
    return std::make_tuple(mark->IsNan() != is_nan, mark->is_overflow, *mark->sources[0],
                           mark->sources.size());
  };
  const auto best = std::min_element(arriving.begin(), arriving.end(),
                                     [&](auto* a, auto* b) { return rank(a) < rank(b); });
  if (best != arriving.end() && (*best)->IsNan() == is_nan) {
    arriving = {*best};
  }
}

Mark Combined(uint8_t kind, std::vector<const Mark*> arriving, Arithmetic arithmetic) {
  if (arithmetic != Arithmetic::kOther) {
    KeepTheClearest(kind == SAMEBITS_NAN, arriving);
  }
  Mark found = Explanation(kind, arriving);
  for (const Mark* mark : arriving) {
    if (arithmetic == Arithmetic::kSum && kind == SAMEBITS_NAN) {
      const bool is_positive = mark->kind == SAMEBITS_PLUS_INFINITY;
      const auto part = is_positive ? std::make_shared<const Mark>(*mark) : mark->positive_part;
      found.positive_part = part ? part : found.positive_part;
    }
  }
  return found;
}

// Returns its label.
uint8_t AddMark(Trail& trail, uint8_t kind, Mark mark, const NewMark& new_mark) {
  if (mark.sources.empty()) {
    mark = new_mark(kind == SAMEBITS_NAN);
  } else {
    trail.begins_here = false;
  }
  mark.kind = kind;
  // Once the labels run out, marks of one kind merge. The last two are kept for the other kinds.
  const bool must_merge = trail.marks.size() + 2 >= kMostMarks;
  auto same = std::find_if(trail.marks.begin(), trail.marks.end(), [&](const Mark& other) {
    return other.kind == kind && (must_merge || other.sources == mark.sources);
  });
  if (same == trail.marks.end()) {
    same = trail.marks.insert(same, mark);
  }
  same->Add(mark);
  return static_cast<uint8_t>(same - trail.marks.begin() + 1);
}

bool Broadcasts(const Dims& from, const Dims& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == b || a == 1; });
}

// The input's labels for each element of the result.
std::vector<uint8_t> Broadcast(const Trailed& input, const Dims& dims) {
  std::vector<uint8_t> labels = input.trail->labels;
  size_t block = 1;  // the elements of the axes that are done
  for (size_t back = 1; back <= dims.size(); ++back) {
    const int64_t size = dims[dims.size() - back];
    if (size != (back <= input.dims.size() ? input.dims[input.dims.size() - back] : 1)) {
      std::vector<uint8_t> wider(labels.size() * size);
      uint8_t* to = wider.data();
      for (size_t from = 0; from < labels.size(); from += block) {
        for (int64_t copy = 0; copy < size; ++copy) {
          to = std::copy_n(&labels[from], block, to);
        }
      }
      labels = std::move(wider);
    }
    block *= size;
  }
  return labels;
}

}  // namespace

bool Mark::Covers(const Mark& other) const {
  return std::all_of(other.sources.begin(), other.sources.end(), [&](const Source& source) {
    return std::find(sources.begin(), sources.end(), source) != sources.end();
  });
}

void Mark::Add(const Mark& other) {
  sources.insert(sources.end(), other.sources.begin(), other.sources.end());
  std::sort(sources.begin(), sources.end(), [](auto& a, auto& b) { return *a < *b; });
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  has_more = has_more || other.has_more || sources.size() > kMostSources;
  if (sources.size() > kMostSources) {  // The earliest and the latest are the likeliest.
    sources.erase(sources.begin() + kMostSources / 2, sources.end() - kMostSources / 2);
  }
  is_overflow = is_overflow && other.is_overflow;
  is_given = is_given && other.is_given;
}

std::string Mark::AsJson() const {
  std::string numbers;
  for (const Source& source : sources) {
    numbers += (numbers.empty() ? "" : ", ") + std::to_string(*source);
  }
  return "[[" + numbers + (has_more ? "], true]" : "], false]");
}

bool Trail::Has(const std::vector<uint8_t>& classes) const {
  return std::equal(classes.begin(), classes.end(), labels.begin(), labels.end(),
                    [&](uint8_t kind, uint8_t label) {
                      return kind == 0 || (label != 0 && marks[label - 1].kind == kind);
                    });
}

Mark Trail::Summary(bool of_nans) const {
  Mark all;
  all.kind = of_nans ? SAMEBITS_NAN : SAMEBITS_PLUS_INFINITY;
  for (const Mark& mark : marks) {
    if (mark.IsNan() == of_nans) {
      all.Add(mark);
    }
  }
  return all;
}

Trail Mixed(std::vector<uint8_t> classes, const std::vector<Trailed>& inputs,
            const NewMark& new_mark) {
  std::vector<const Mark*> arriving;
  for (const Trailed& input : inputs) {
    for (const Mark& mark : input.trail->marks) {
      arriving.push_back(&mark);
    }
  }
  Trail trail;
  std::array<uint8_t, SAMEBITS_PLUS_INFINITY + 1> label_of{};
  for (uint8_t kind = 1; kind <= SAMEBITS_PLUS_INFINITY; ++kind) {
    if (std::find(classes.begin(), classes.end(), kind) != classes.end()) {
      label_of[kind] = AddMark(trail, kind, Explanation(kind, arriving), new_mark);
    }
  }
  for (uint8_t& label : classes) {
    label = label_of[label];
  }
  trail.labels = std::move(classes);
  return trail;
}

Trailed Summed(const Trailed& input, size_t axis) {
  size_t inner = 1;
  for (size_t later = axis + 1; later < input.dims.size(); ++later) {
    inner *= input.dims[later];
  }
  const size_t length = input.dims[axis];
  const std::vector<uint8_t>& labels = input.trail->labels;
  Trail sums{input.trail->marks, std::vector<uint8_t>(labels.size() / length), false};
  std::map<std::pair<uint8_t, uint8_t>, uint8_t> merged;
  const auto merge = [&](uint8_t a, uint8_t b) {
    uint8_t& label = merged[{a, b}];
    if (label == 0) {
      const Mark x = sums.marks[a - 1];
      const Mark y = sums.marks[b - 1];
      const uint8_t kind = x.kind == y.kind ? x.kind : uint8_t{SAMEBITS_NAN};
      label = AddMark(sums, kind, Combined(kind, {&x, &y}, Arithmetic::kSum), nullptr);
    }
    return label;
  };
  for (size_t row = 0; row < labels.size() / inner; ++row) {
    uint8_t* const to = &sums.labels[row / length * inner];
    for (size_t at = 0; at < inner; ++at) {
      const uint8_t label = labels[row * inner + at];
      if (label != 0 && label != to[at]) {
        to[at] = to[at] == 0 ? label : merge(to[at], label);
      }
    }
  }
  Dims dims = input.dims;
  dims[axis] = 1;
  return {std::make_shared<Trail>(std::move(sums)), dims};
}

Trailed WithoutMasks(const Trailed& input) {
  Trail rest;
  for (Mark mark : input.trail->marks) {
    if (mark.positive_part) {
      mark = Mark(*mark.positive_part);
      mark.kind = SAMEBITS_NAN;
    }
    rest.marks.insert(rest.marks.end(), mark.kind == SAMEBITS_MINUS_INFINITY ? 0 : 1, mark);
  }
  // If there is nothing else, then a mask has covered a whole row.
  return rest.marks.empty() ? input : Trailed{std::make_shared<Trail>(rest), input.dims};
}

Trail Elementwise(std::vector<uint8_t> classes, const Dims& dims,
                  const std::vector<Trailed>& inputs, Arithmetic arithmetic,
                  const NewMark& new_mark) {
  // An element's class and its label in each input make up one key.
  if (inputs.empty() || inputs.size() >= sizeof(uint64_t) ||
      !std::all_of(inputs.begin(), inputs.end(),
                   [&](auto& i) { return Broadcasts(i.dims, dims); })) {
    return Mixed(std::move(classes), inputs, new_mark);
  }
  std::vector<std::vector<uint8_t>> labels(inputs.size());
  std::transform(inputs.begin(), inputs.end(), labels.begin(),
                 [&](const Trailed& input) { return Broadcast(input, dims); });
  Trail trail;
  std::map<uint64_t, uint8_t> label_of;
  uint64_t last_key = 0;
  uint8_t label = 0;
  for (size_t element = 0; element < classes.size(); ++element) {
    uint64_t key = classes[element];
    if (key == 0) {
      continue;
    }
    for (const std::vector<uint8_t>& of_input : labels) {
      key = key << 8 | of_input[element];
    }
    if (key != last_key && label_of.count(key) == 0) {
      std::vector<const Mark*> arriving;
      for (size_t i = 0; i < inputs.size(); ++i) {
        if (labels[i][element] != 0) {
          arriving.push_back(&inputs[i].trail->marks[labels[i][element] - 1]);
        }
      }
      const uint8_t kind = classes[element];
      label_of[key] = AddMark(trail, kind, Combined(kind, arriving, arithmetic), new_mark);
    }
    label = key == last_key ? label : label_of[key];
    last_key = key;
    classes[element] = label;
  }
  trail.labels = std::move(classes);
  return trail;
}

Mark MarkAt(uint64_t element, const Dims& dims, const std::vector<Trailed>& inputs) {
  std::vector<const Mark*> arriving;
  for (const Trailed& input : inputs) {
    if (const uint8_t label = Broadcast(input, dims).at(element)) {
      arriving.push_back(&input.trail->marks[label - 1]);
    }
  }
  KeepTheClearest(true, arriving);
  return Explanation(SAMEBITS_NAN, arriving);
}

}  // namespace samebits_tf
