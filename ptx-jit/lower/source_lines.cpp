#include "ptx-jit/lower/source_lines.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/syntax/lexer.h"
#include "support/text.h"

namespace transom::jit::lower {
namespace {

constexpr const char* kKeepLines = "transom.keep_lines";

// As the directives spell them: a file's number, a line and a column.
using Position = std::array<std::string_view, 3>;

std::map<std::string_view, std::string_view> file_names(const ptx::Unit& unit) {
  std::map<std::string_view, std::string_view> names;
  for (size_t at = 0; (at = unit.source.find(".file", at)) != std::string_view::npos; ++at) {
    const auto [directive, rest] = llvm::getToken(unit.source.substr(at, unit.source.find('\n', at) - at));
    const auto [number, quoted] = llvm::getToken(rest);
    if (directive == ".file") names.emplace(number, quoted.split('"').second.split('"').first);
  }
  return names;
}

// The emulator finds the string by the distance that the branch skips.
void insert_marker(llvm::Instruction& access, llvm::StringRef line) {
  std::string bytes;
  for (const char c : line) bytes += text("{},", llvm::isPrint(c) ? int{c} : int{'?'});
  const std::string assembly = ".pushsection .rodata\n.Lline${:uid}: .byte " + bytes +
                               "0\n.popsection\ns_ttracedata\ns_branch 1\n.long .Lline${:uid} - .";
  llvm::IRBuilder<> builder(&access);
  builder.CreateCall(
      llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false), assembly, "~{memory}", true));
}

// A volatile access stays after its marker, and keeps its size.
bool pin_access(llvm::Instruction& instruction) {
  const auto pin = [](auto* access) {
    if (access == nullptr) return false;
    const unsigned space = access->getPointerAddressSpace();
    if (space == llvm::AMDGPUAS::PRIVATE_ADDRESS || space == llvm::AMDGPUAS::CONSTANT_ADDRESS) return false;
    access->setVolatile(true);
    return true;
  };
  return pin(llvm::dyn_cast<llvm::LoadInst>(&instruction)) ||
         pin(llvm::dyn_cast<llvm::StoreInst>(&instruction)) ||
         pin(llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) ||
         pin(llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction));
}

}  // namespace

void keep_source_lines(llvm::Module& module) { module.getOrInsertNamedMetadata(kKeepLines); }

// Each location is line 1 of a file whose name is the whole description.
SourceLines::SourceLines(llvm::Function& function, const ptx::Function& source) {
  if (function.getParent()->getNamedMetadata(kKeepLines) == nullptr) return;
  llvm::DIBuilder builder(*function.getParent());
  llvm::DIFile* unknown = builder.createFile("?", "");
  builder.createCompileUnit(llvm::dwarf::DW_LANG_C, unknown, "", true, "", 0);
  llvm::DISubprogram* scope = builder.createFunction(
      unknown, "", "", unknown, 0, builder.createSubroutineType(builder.getOrCreateTypeArray({})), 0,
      llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition);
  function.setSubprogram(scope);
  locations_[nullptr] = llvm::DILocation::get(function.getContext(), 0, 0, scope);
  std::map<std::string_view, std::string_view> files;
  std::map<Position, Position> outermost_callers;
  for (ptx::Lexer lexer(*source.unit, source.body); !lexer.at(ptx::Token::Kind::kEnd);) {
    const std::string_view directive = lexer.next();
    if (directive != ".loc") continue;
    if (files.empty()) files = file_names(*source.unit);
    const auto read_position = [&] { return Position{lexer.next(), lexer.next(), lexer.next()}; };
    const auto name = [&](const Position& position) {
      return text("{}:{}", files[position[0]], position[1]);
    };
    const Position own = read_position();
    Position caller = own;
    if (lexer.accept(",") && lexer.accept("function_name")) {
      lexer.next();
      if (lexer.accept("+")) lexer.next();
      lexer.accept(",");
    }
    if (lexer.accept("inlined_at")) {
      const Position call = read_position();
      caller = outermost_callers.try_emplace(call, call).first->second;
    }
    outermost_callers[own] = caller;
    llvm::DIFile* file = builder.createFile(
        caller == own ? name(own) : text("{} (called from {})", name(own), name(caller)), "");
    locations_[directive.data()] = llvm::DILocation::get(function.getContext(), own[1] == "0" ? 0 : 1, 0,
                                                         builder.createLexicalBlockFile(scope, file));
  }
  builder.finalize();
}

llvm::DebugLoc SourceLines::at(std::string_view where) const {
  return locations_.empty() ? llvm::DebugLoc() : std::prev(locations_.upper_bound(where.data()))->second;
}

void mark_accesses_with_lines(llvm::Module& module) {
  if (module.getNamedMetadata(kKeepLines) == nullptr) return;
  const auto has_line = [](const llvm::Instruction& instruction) {
    return instruction.getDebugLoc() && instruction.getDebugLoc().getLine() != 0;
  };
  const bool any_lines = llvm::any_of(
      module, [&](llvm::Function& function) { return llvm::any_of(llvm::instructions(function), has_line); });
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (!any_lines || !pin_access(instruction)) continue;
      insert_marker(instruction, has_line(instruction) ? instruction.getDebugLoc()->getFilename() : "");
    }
  }
  llvm::StripDebugInfo(module);
}

}  // namespace transom::jit::lower
