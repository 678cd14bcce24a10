#include "ptx-jit/syntax/declarations.h"

#include <bit>
#include <cstring>
#include <span>

#include "ptx-jit/syntax/constants.h"
#include "ptx-jit/syntax/limits.h"
#include "support/text.h"
#include "transom/texture_abi.h"

namespace transom::jit::ptx {
namespace {

constexpr uint64_t kMaxAlignment = 1 << 23;

void parse_attributes(Lexer& lexer, bool& is_managed) {
  lexer.expect("(");
  do {
    if (lexer.accept(".managed")) {
      is_managed = true;
      continue;
    }
    lexer.expect(".unified");
    lexer.expect("(");
    parse_integer(lexer);
    lexer.expect(",");
    parse_integer(lexer);
    lexer.expect(")");
  } while (lexer.accept(","));
  lexer.expect(")");
}

// A module's .texref or .surfref is the descriptor itself, which the host fills in.
void make_descriptor(Variable& variable, std::string_view type) {
  using enum abi::TextureKind;
  const abi::TextureKind kind = type == ".texref" ? kTexture : type == ".surfref" ? kSurface : kSampler;
  variable.size = sizeof(abi::Texture);
  variable.alignment = alignof(abi::Texture);
  variable.initial_bytes.assign(offsetof(abi::Texture, kind), '\0');
  variable.initial_bytes.append(reinterpret_cast<const char*>(&kind), sizeof kind);
}

// The words before the name, which compilers write in several orders.
Variable parse_qualifiers(Lexer& lexer) {
  if (!at_variable(lexer)) lexer.fail_expecting("a state space");
  Variable variable;
  variable.unit = &lexer.unit();
  variable.space = *parse_space(lexer.next().substr(1));
  uint32_t alignment = 0;
  std::string_view type_word;
  bool describes_pointee = false;
  while (lexer.at(Token::Kind::kDotWord)) {
    const std::string_view word = lexer.next();
    if (const auto type = parse_type(word.substr(1)); type && variable.type.bits() == 0) {
      variable.type = *type;
      type_word = word;
    } else if (word == ".align") {
      const uint64_t stated = parse_count(lexer, kMaxAlignment);
      if (!std::has_single_bit(stated)) lexer.unit().fail(word, "an alignment must be a power of two");
      if (!describes_pointee) alignment = stated;
    } else if (word == ".v2" || word == ".v4" || word == ".v8") {
      variable.vector_length = word[2] - '0';
    } else if (word == ".attribute") {
      parse_attributes(lexer, variable.is_managed);
    } else if (word == ".ptr") {
      describes_pointee = true;
    } else if (!describes_pointee || !parse_space(word.substr(1))) {
      lexer.unit().fail(word, text("unexpected {} in a declaration", quoted(word)));
    }
  }
  if (variable.type.bits() == 0) lexer.fail_expecting("a type");
  variable.size = variable.type.bytes() * variable.vector_length;
  variable.alignment = alignment != 0 ? alignment : variable.size;
  if (variable.type.kind == Type::Kind::kOpaque && variable.space == Space::kGlobal)
    make_descriptor(variable, type_word);
  return variable;
}

class InitialiserParser {
 public:
  InitialiserParser(Lexer& lexer, Variable& variable) : lexer_(lexer), variable_(variable) {}

  // Fills an array of the given extents, of which the first may be zero for "as many as are given".
  uint64_t parse(std::span<const uint64_t> extents, uint64_t offset) {
    if (extents.empty()) {
      parse_element(offset);
      return 1;
    }
    lexer_.expect("{");
    uint64_t stride = variable_.type.bytes();
    for (const uint64_t extent : extents.subspan(1)) stride *= extent;
    uint64_t count = 0;
    if (!lexer_.at("}")) {
      do {
        if (extents[0] != 0 && count == extents[0]) lexer_.fail("too many initialisers");
        if (offset + count * stride > kMaxVariableBytes) lexer_.refuse_size("this variable is too large");
        parse(extents.subspan(1), offset + count++ * stride);
      } while (lexer_.accept(","));
    }
    lexer_.expect("}");
    return count;
  }

  // The fields of a .texref and its kin, which the host sets instead.
  void skip_properties() {
    if (!lexer_.at("{")) lexer_.fail_expecting("'{'");
    lexer_.skip_block();
  }

 private:
  void parse_element(uint64_t offset) {
    if (lexer_.at(Token::Kind::kNumber) && lexer_.peek_second().text == "(") return parse_masked(offset);
    if (at_constant(lexer_)) return store(offset, parse_constant(lexer_).bits_as(variable_.type));
    parse_address({.offset = offset, .byte_count = std::min(8U, variable_.type.bytes())});
  }

  // `0xFF00(generic(a)+4)` is one byte of an address.
  void parse_masked(uint64_t offset) {
    const std::string_view where = lexer_.peek().text;
    const uint64_t mask = parse_count(lexer_, UINT64_MAX);
    const uint32_t byte = std::countr_zero(mask) / 8 % 8;
    if (mask != 0xffULL << 8 * byte) lexer_.unit().fail(where, "a mask must select one byte");
    lexer_.expect("(");
    if (at_constant(lexer_)) {
      store(offset, (parse_integer(lexer_) & mask) >> 8 * byte);
    } else {
      parse_address({.offset = offset, .first_byte = byte, .byte_count = 1});
    }
    lexer_.expect(")");
  }

  void parse_address(AddressInitialiser address) {
    address.is_generic = lexer_.at("generic") && lexer_.peek_second().text == "(";
    if (address.is_generic) {
      lexer_.next();
      lexer_.next();
    }
    address.symbol = lexer_.expect(Token::Kind::kName, "an initialiser");
    if (address.is_generic) lexer_.expect(")");
    if (lexer_.at("+") || lexer_.at("-")) address.addend = parse_integer(lexer_);
    reserve(address.offset);
    variable_.addresses.push_back(address);
  }

  void reserve(uint64_t offset) {
    const uint64_t end = offset + variable_.type.bytes();
    // A short text can describe a large sparse array, so the bound is on the module's total.
    uint64_t& total = lexer_.unit().initialised_bytes;
    total += end - variable_.initial_bytes.size();
    if (total > kMaxInitialisedBytes) lexer_.refuse_size("the module's initialisers are too large");
    variable_.initial_bytes.resize(end);
  }

  void store(uint64_t offset, uint64_t bits) {
    if (bits == 0) return;
    reserve(offset);
    std::memcpy(&variable_.initial_bytes[offset], &bits, std::min(8U, variable_.type.bytes()));
  }

  Lexer& lexer_;
  Variable& variable_;
};

void multiply_size(Lexer& lexer, Variable& variable, uint64_t extent) {
  if (extent != 0 && variable.size > kMaxVariableBytes / extent)
    lexer.refuse_size("this variable is too large");
  variable.size *= extent;
}

Variable parse_declarator(Lexer& lexer, Variable variable) {
  variable.name = lexer.expect(Token::Kind::kName, "a name");
  if (variable.space == Space::kRegister && lexer.accept("<")) {
    variable.register_count = parse_count(lexer, kMaxRegisters);
    lexer.expect(">");
    return variable;
  }
  std::vector<uint64_t> extents;
  while (variable.space != Space::kRegister && lexer.accept("[")) {
    if (extents.size() == kMaxNesting) lexer.refuse_size("too many dimensions");
    extents.push_back(extents.empty() && lexer.at("]") ? 0 : parse_integer(lexer));
    if (extents.back() != 0 || extents.size() > 1) multiply_size(lexer, variable, extents.back());
    lexer.expect("]");
  }
  variable.is_unsized = !extents.empty() && extents[0] == 0;
  uint64_t given = 0;
  if (lexer.at("=")) {
    if (variable.space != Space::kGlobal && variable.space != Space::kConstant) {
      lexer.fail("only .global and .const variables can have an initialiser");
    }
    lexer.next();
    if (variable.vector_length > 1) extents.push_back(variable.vector_length);
    InitialiserParser initialiser(lexer, variable);
    if (variable.type.kind == Type::Kind::kOpaque) {
      initialiser.skip_properties();
    } else {
      given = initialiser.parse(extents, 0);
    }
  }
  if (variable.is_unsized) multiply_size(lexer, variable, given);
  if (given != 0) variable.is_unsized = false;
  return variable;
}

std::vector<Variable> parse_parameters(Lexer& lexer) {
  std::vector<Variable> parameters;
  if (!lexer.accept("(") || lexer.accept(")")) return parameters;
  do {
    if (!lexer.at(".param") && !lexer.at(".reg")) lexer.fail_expecting("'.param' or '.reg'");
    if (parameters.size() == kMaxParameterBytes) lexer.fail("too many parameters");
    parameters.push_back(parse_declarator(lexer, parse_qualifiers(lexer)));
    if (parameters.back().register_count != 0) lexer.fail("a parameter is a single register");
  } while (lexer.accept(","));
  lexer.expect(")");
  return parameters;
}

std::vector<uint32_t> parse_block_shape(Lexer& lexer) {
  std::vector<uint32_t> shape;
  do {
    if (lexer.at("0")) lexer.fail("a dimension cannot be zero");
    shape.push_back(std::max<uint32_t>(parse_count(lexer, 1 << 20), 1));
  } while (shape.size() < 3 && lexer.accept(","));
  shape.resize(3, 1);
  return shape;
}

bool parse_function_directive(Lexer& lexer, Function& function) {
  if (lexer.accept(".maxntid")) {
    function.max_block = parse_block_shape(lexer);
  } else if (lexer.accept(".reqntid")) {
    function.required_block = parse_block_shape(lexer);
  } else if (lexer.at(".reqnctapercluster")) {
    const std::string_view directive = lexer.next();
    if (parse_block_shape(lexer) != std::vector<uint32_t>{1, 1, 1}) function.cluster_directive = directive;
  } else if (lexer.accept(".maxnreg") || lexer.accept(".minnctapersm") || lexer.accept(".maxnctapersm") ||
             lexer.accept(".maxclusterrank") || lexer.accept(".abi_preserve") ||
             lexer.accept(".abi_preserve_control")) {
    parse_count(lexer, UINT32_MAX);
  } else {
    return lexer.accept(".noreturn") || lexer.accept(".explicitcluster") ||
           lexer.accept(".blocksareclusters") || skip_annotation(lexer);
  }
  return true;
}

void skip_source_position(Lexer& lexer) {
  for (int field = 0; field < 3; ++field) lexer.expect(Token::Kind::kNumber, "a file, line and column");
}

}  // namespace

bool at_variable(const Lexer& lexer) {
  return lexer.at(Token::Kind::kDotWord) && parse_space(lexer.peek().text.substr(1));
}

std::vector<Variable> parse_variables(Lexer& lexer, Linkage linkage) {
  Variable common = parse_qualifiers(lexer);
  common.linkage = linkage;
  std::vector<Variable> variables;
  do {
    if (variables.size() == kMaxDeclarations) lexer.fail("too many declarations");
    variables.push_back(parse_declarator(lexer, common));
  } while (lexer.accept(","));
  lexer.expect(";");
  return variables;
}

void parse_signature(Lexer& lexer, Function& function) {
  function.is_function = true;
  function.unit = &lexer.unit();
  if (bool is_managed = false; lexer.accept(".attribute")) parse_attributes(lexer, is_managed);
  if (!function.is_kernel) function.results = parse_parameters(lexer);
  function.name = lexer.expect(Token::Kind::kName, "a name");
  function.parameters = parse_parameters(lexer);
  while (parse_function_directive(lexer, function)) {
  }
}

bool skip_annotation(Lexer& lexer) {
  if (lexer.accept(".loc")) {
    skip_source_position(lexer);
    while (lexer.accept(",")) {
      if (lexer.accept("inlined_at")) {
        skip_source_position(lexer);
        continue;
      }
      lexer.expect("function_name");
      lexer.next();
      if (lexer.accept("+")) parse_count(lexer, UINT64_MAX);
    }
  } else if (lexer.accept(".pragma")) {
    do {
      lexer.expect(Token::Kind::kString, "a string");
    } while (lexer.accept(","));
    lexer.expect(";");
  } else if (lexer.accept(".file")) {
    parse_count(lexer, UINT32_MAX);
    lexer.expect(Token::Kind::kString, "a file name");
    if (lexer.at(Token::Kind::kString)) lexer.next();
    while (lexer.accept(",")) parse_count(lexer, UINT64_MAX);
  } else if (lexer.at("@@")) {
    lexer.skip_line();
  } else {
    return false;
  }
  return true;
}

}  // namespace transom::jit::ptx
