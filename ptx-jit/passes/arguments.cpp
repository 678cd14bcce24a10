// A kernel's reads of its kernarg segment. Specialisation folds in the words that it is promised. And each
// scalar load makes the wave wait, so a small kernel reads the others at its start, all at once:
//
//   n = load segment[2]                     words = load <4 x i32> segment
//   if (i < n) p = load segment[0]     =>   if (i < words[2]) p = words[0:1]
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/MDBuilder.h>

#include <bit>
#include <map>

#include "ptx-jit/passes/passes.h"
#include "transom/kernel_abi.h"

namespace transom::jit::passes {
namespace {

using KnownWords = llvm::SmallDenseMap<uint64_t, uint32_t>;

void bound_block_indices(llvm::Function& kernel, const KnownWords& known) {
  constexpr llvm::Intrinsic::ID kAxes[] = {llvm::Intrinsic::amdgcn_workgroup_id_x,
                                           llvm::Intrinsic::amdgcn_workgroup_id_y,
                                           llvm::Intrinsic::amdgcn_workgroup_id_z};
  const uint64_t grid = launch_argument_offset(kernel, offsetof(abi::LaunchArguments, grid)) / 4;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    const auto* axis = call != nullptr ? llvm::find(kAxes, call->getIntrinsicID()) : std::end(kAxes);
    const uint32_t size = axis != std::end(kAxes) ? known.lookup(grid + (axis - kAxes)) : 0;
    if (size == 0) continue;
    instruction.setMetadata(llvm::LLVMContext::MD_range,
                            llvm::MDBuilder(kernel.getContext()).createRange({32, 0}, {32, size}));
  }
}

// Register allocation takes time quadratic in the uses of a wide value, such as the address of the module's
// variables in a kernel with thousands of assertions. Volatile keeps the copies apart.
void repeat_if_much_used(llvm::LoadInst& load) {
  constexpr unsigned kManyUses = 500;
  if (load.getType()->isIntegerTy(32) || !load.hasNUsesOrMore(kManyUses)) return;
  for (llvm::Use& use : llvm::make_early_inc_range(load.uses())) {
    if (llvm::isa<llvm::PHINode>(use.getUser())) continue;
    llvm::IRBuilder<> builder(llvm::cast<llvm::Instruction>(use.getUser()));
    use.set(builder.CreateAlignedLoad(load.getType(), load.getPointerOperand(), load.getAlign(), true));
  }
}

}  // namespace

uint64_t segment_words(const llvm::Function& kernel) {
  return kernel.getDataLayout().getTypeAllocSize(kernel.getParamByRefType(0)) / 4;
}

uint64_t launch_argument_offset(const llvm::Function& kernel, size_t field) {
  return 4 * segment_words(kernel) - sizeof(abi::LaunchArguments) + field;
}

Expr read_launch_argument(llvm::IRBuilderBase& builder, size_t field, unsigned bits) {
  const llvm::Function& kernel = *builder.GetInsertBlock()->getParent();
  llvm::Value* place =
      builder.CreatePtrAdd(kernel.getArg(0), builder.getInt64(launch_argument_offset(kernel, field)));
  return {builder, builder.CreateLoad(builder.getIntNTy(bits), place)};
}

std::vector<ArgumentRead> argument_reads(llvm::Function& kernel) {
  const llvm::DataLayout& layout = kernel.getDataLayout();
  std::vector<ArgumentRead> reads;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr || load->getPointerOperandType() != kernel.getArg(0)->getType()) continue;
    llvm::APInt offset(64, 0);
    const llvm::Value* base =
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
    const uint64_t start = offset.getLimitedValue(UINT32_MAX);
    const uint64_t end_word = llvm::divideCeil(start + layout.getTypeStoreSize(load->getType()), 4);
    if (base == kernel.getArg(0) && end_word <= segment_words(kernel))
      reads.emplace_back(load, start / 4, end_word, start % 4);
  }
  return reads;
}

void fold_known_words(llvm::Function& kernel, llvm::ArrayRef<KnownWord> words) {
  KnownWords known;
  for (const KnownWord& word : words) known[word.index] = word.value;
  for (const ArgumentRead& read : argument_reads(kernel)) {
    llvm::SmallVector<uint32_t> values;
    for (uint64_t index = read.first_word; index < read.end_word && known.contains(index); ++index)
      values.push_back(known[index]);
    if (read.first_word + values.size() != read.end_word) continue;
    if (llvm::Constant* value = llvm::ConstantFoldLoadFromConst(
            llvm::ConstantDataArray::get(kernel.getContext(), values), read.load->getType(),
            {64, read.first_byte}, kernel.getDataLayout())) {
      read.load->replaceAllUsesWith(value);
      read.load->eraseFromParent();
    }
  }
  bound_block_indices(kernel, known);
}

void gather_argument_reads(llvm::Function& kernel) {
  constexpr uint64_t kWidestLoad = 16;
  // More would stay in scalar registers for so long that some had to spill.
  constexpr size_t kMaxWords = 32;
  constexpr size_t kMaxInstructions = 4000;
  const std::vector<ArgumentRead> reads = argument_reads(kernel);
  if (kernel.getInstructionCount() > kMaxInstructions) {
    for (const ArgumentRead& read : reads) repeat_if_much_used(*read.load);
    return;
  }
  std::map<uint64_t, llvm::Value*> words;
  for (const ArgumentRead& read : reads) {
    for (uint64_t index = read.first_word; index < read.end_word; ++index) words[index] = nullptr;
  }
  if (words.size() > kMaxWords) return;

  llvm::IRBuilder<> builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (auto word = words.begin(); word != words.end();) {
    const auto end = words.lower_bound(word->first + kWidestLoad);
    const uint64_t count = std::bit_ceil(std::prev(end)->first - word->first + 1);
    const uint64_t first = std::min(word->first, segment_words(kernel) - count);
    llvm::LoadInst* load = builder.CreateAlignedLoad(
        llvm::FixedVectorType::get(builder.getInt32Ty(), count),
        builder.CreatePtrAdd(kernel.getArg(0), builder.getInt64(4 * first)), llvm::Align(4));
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(kernel.getContext(), {}));
    for (; word != end; ++word) word->second = builder.CreateExtractElement(load, word->first - first);
  }
  for (const ArgumentRead& read : reads) {
    const uint64_t count = read.end_word - read.first_word;
    llvm::Value* value = llvm::PoisonValue::get(llvm::FixedVectorType::get(builder.getInt32Ty(), count));
    for (uint64_t index = 0; index < count; ++index)
      value = builder.CreateInsertElement(value, words[read.first_word + index], index);
    value =
        builder.CreateLShr(builder.CreateBitCast(value, builder.getIntNTy(32 * count)), 8 * read.first_byte);
    llvm::Type* type = read.load->getType();
    value = builder.CreateTrunc(value, builder.getIntNTy(kernel.getDataLayout().getTypeSizeInBits(type)));
    read.load->replaceAllUsesWith(builder.CreateBitOrPointerCast(value, type));
  }
  for (const ArgumentRead& read : reads) read.load->eraseFromParent();
}

}  // namespace transom::jit::passes
