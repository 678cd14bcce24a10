#include "ptx-jit/lower/floats.h"

namespace transom::jit::lower {
namespace {

using enum llvm::CmpInst::Predicate;

struct Relation {
  std::string_view name;
  llvm::CmpInst::Predicate if_float;
  llvm::CmpInst::Predicate if_unsigned = BAD_ICMP_PREDICATE;
  llvm::CmpInst::Predicate if_signed = if_unsigned;
};

constexpr Relation kRelations[] = {
    {"eq", FCMP_OEQ, ICMP_EQ},
    {"ne", FCMP_ONE, ICMP_NE},
    {"lt", FCMP_OLT, ICMP_ULT, ICMP_SLT},
    {"le", FCMP_OLE, ICMP_ULE, ICMP_SLE},
    {"gt", FCMP_OGT, ICMP_UGT, ICMP_SGT},
    {"ge", FCMP_OGE, ICMP_UGE, ICMP_SGE},
    {"lo", BAD_FCMP_PREDICATE, ICMP_ULT},
    {"ls", BAD_FCMP_PREDICATE, ICMP_ULE},
    {"hi", BAD_FCMP_PREDICATE, ICMP_UGT},
    {"hs", BAD_FCMP_PREDICATE, ICMP_UGE},
    {"equ", FCMP_UEQ},
    {"neu", FCMP_UNE},
    {"ltu", FCMP_ULT},
    {"leu", FCMP_ULE},
    {"gtu", FCMP_UGT},
    {"geu", FCMP_UGE},
    {"num", FCMP_ORD},
    {"nan", FCMP_UNO},
};

Expr compare_sources(Context& c, ptx::Type type) {
  const Expr a = type.is_integer() ? c.source(1, type) : float_source(c, 1, type);
  const Expr b = type.is_integer() ? c.source(2, type) : float_source(c, 2, type);
  const Relation& relation =
      *llvm::find_if(kRelations, [&](const Relation& each) { return c.has(each.name); });
  const auto predicate = a.is_float()    ? relation.if_float
                         : a.is_signed() ? relation.if_signed
                                         : relation.if_unsigned;
  return c.wrap(c.builder().CreateCmp(predicate, a.ir(), b.ir()));
}

Expr combine_with_predicate(Context& c, const Expr& outcome) {
  if (!c.has("and") && !c.has("or") && !c.has("xor")) {
    if (c.operand_count() > 3) c.invalid(c.operand(3), "needs .and, .or or .xor");
    return outcome;
  }
  const Expr other = c.source(3, ptx::kPred);
  return c.has("and") ? outcome & other : c.has("or") ? outcome | other : outcome ^ other;
}

void lower_set_predicate(Context& c) {
  const Expr outcome = compare_sources(c, c.type());
  const Expr first = combine_with_predicate(c, outcome.lane(0));
  if (c.operand(0).kind != OperandKind::kPair) return c.result(first);
  c.result_pair(first, combine_with_predicate(c, outcome.lanes() == 2 ? outcome.lane(1) : ~outcome));
}

void lower_set(Context& c) {
  const ptx::Type to = c.type(0);
  const Expr outcome = compare_sources(c, c.type(1));
  const unsigned bits = to.bits() / outcome.lanes();
  const int64_t yes = to.is_integer()                       ? -1
                      : to.kind == ptx::Type::Kind::kBfloat ? 0x3f80
                      : bits == 16                          ? 0x3c00
                                                            : 0x3f800000;
  c.result(for_each_lane({outcome}, [&](llvm::ArrayRef<Expr> lane) {
    return select(combine_with_predicate(c, lane[0]), c.u64(yes).resize(bits), 0);
  }));
}

void lower_select(Context& c) { c.result(select(c.source(3, ptx::kPred), c.source(1), c.source(2))); }

void lower_select_by_sign(Context& c) {
  const Expr test = c.type(1) == ptx::kF32 ? float_source(c, 3, ptx::kF32) : c.source(3, ptx::kS32);
  c.result(select(test >= 0, c.source(1), c.source(2)));
}

constexpr Form kComparisonForms[] = {
    {"setp $cmp|$ucmp {$bool} $bits|$int", "p{|q}, a, b{, r}", lower_set_predicate},
    {"setp $cmp|$fcmp {$bool} {ftz} f32|$half", "p{|q}, a, b{, r}", lower_set_predicate},
    {"setp $cmp|$fcmp {$bool} f64|$bfloat", "p{|q}, a, b{, r}", lower_set_predicate},
    {"set $cmp|$ucmp {$bool} $word|f32|f16|bf16 $bits|$int", "d, a, b{, r}", lower_set},
    {"set $cmp|$fcmp {$bool} {ftz} $word|f32|f16|bf16 f32|f64", "d, a, b{, r}", lower_set},
    {"set $cmp|$fcmp {$bool} {ftz} u16|s16|$word|f16|bf16 f16", "d, a, b{, r}", lower_set},
    {"set $cmp|$fcmp {$bool} u16|s16|$word|bf16 bf16", "d, a, b{, r}", lower_set},
    {"set $cmp|$fcmp {$bool} {ftz} $word|f16x2 f16x2", "d, a, b{, r}", lower_set},
    {"set $cmp|$fcmp {$bool} $word|bf16x2 bf16x2", "d, a, b{, r}", lower_set},
    {"selp $bits|$int|f32|f64", "d, a, b, p", lower_select},
    {"slct $bits|$int|f32|f64 s32", "d, a, b, c", lower_select_by_sign},
    {"slct {ftz} $bits|$int|f32|f64 f32", "d, a, b, c", lower_select_by_sign},
};

}  // namespace

Forms comparison_forms() { return kComparisonForms; }

}  // namespace transom::jit::lower
