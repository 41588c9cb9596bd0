// Code that names an op's operands and reads its attributes, made from its schema.
#pragma once

#include "ops/op.hpp"
#include "starter/sections.hpp"

namespace opgauge {

// Sets these sections:
//   attribute_fields, attribute_reads, attribute_helpers   members of Sizes, and what fills them
//   named_tensors, uses_of_tensors                         a variable for each of a call's tensors
//   python_signature, python_attributes, python_outputs    all parameters, the keywords, the result
// With `by_initials` a string is kept as its first letter, so that Sizes can go to a GPU.
void set_schema_sections(Sections& sections, const OpSchema& schema, bool by_initials);

}  // namespace opgauge
