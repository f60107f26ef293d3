//! Evaluates CEL within a budget. The interpreter has none, and compiles a pattern at every use,
//! so an expression is rewritten to pay for what its loops read and to use compiled patterns.

use std::{
    collections::HashMap,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use cel::{
    Context, ExecutionError, FunctionContext, IdedExpr, Value,
    common::{
        ast::{
            CallExpr, EntryExpr, Expr, LiteralValue,
            operators::{IN, INDEX},
        },
        types::{CelBool, CelBytes, CelMap, CelString},
        value::{CowVal, Val},
    },
};
use parking_lot::Mutex;
use regex::{Regex, RegexBuilder};

/// In steps. Reading one value, or [`BYTES_PER_STEP`] of a text, inside a loop is a step.
const BUDGET: usize = 1_000_000;
const BYTES_PER_STEP: usize = 32;
/// A pattern that is not written out in the rule may be the caller's, and as slow as a pattern can be.
const STEPS_TO_COMPILE: usize = 2_000;
const STEPS_PER_BYTE_OF_COMPUTED_MATCH: usize = 4;
const COMPUTED_PATTERN_BYTES: usize = 1 << 20;
/// No rule can spell these names.
const SPEND: &str = "@spend";
/// These two are for `in` and `size`, which do not read all of a map, nor `size` of a list.
const LOOK_UP: &str = "@look_up";
const MEASURE: &str = "@measure";
const MATCHES: &str = "@matches";

type CompiledPatterns = HashMap<String, Option<Regex>>;
type CelResult<'a, 'b> = Result<CowVal<'a, 'b>, ExecutionError>;
type CelFunction =
    Box<dyn for<'a, 'b> Fn(&mut FunctionContext<'a, 'b>) -> CelResult<'a, 'b> + Send + Sync>;

#[derive(Debug)]
pub struct CostLimitedExpression {
    expression: IdedExpr,
    patterns: Arc<CompiledPatterns>,
}

#[derive(Debug, PartialEq)]
pub enum CelEvaluationError {
    OverBudget,
    Failed,
}

impl CostLimitedExpression {
    pub fn new(expression: &IdedExpr) -> Self {
        let (mut expression, mut patterns) = (expression.clone(), CompiledPatterns::new());
        rewrite(&mut expression, &[], &mut patterns);
        Self { expression, patterns: patterns.into() }
    }

    pub fn evaluate(&self, context: &mut Context) -> Result<Value, CelEvaluationError> {
        let meter = Arc::new(CelCostCounter {
            written: self.patterns.clone(),
            ..CelCostCounter::default()
        });
        let paying = |is_free: fn(&dyn Val) -> bool| -> CelFunction {
            let meter = meter.clone();
            Box::new(move |call| meter.pay_for_argument(call, is_free))
        };
        let matching = meter.clone();
        let functions: [(_, CelFunction); 4] = [
            (SPEND, paying(|_| false)),
            (LOOK_UP, paying(|value| value.downcast_ref::<CelMap>().is_some())),
            (MEASURE, paying(|value| value.as_iterable().is_some())),
            (MATCHES, Box::new(move |call| matching.matches(call))),
        ];
        for (name, function) in functions {
            context.add_function(name, function).map_err(|_| CelEvaluationError::Failed)?;
        }
        let value = catch_unwind(AssertUnwindSafe(|| context.resolve(&self.expression)));
        // `||` and `exists` can swallow an error, so the meter has the last word.
        meter.spend(|| 0).map_err(|_| CelEvaluationError::OverBudget)?;
        value.ok().and_then(Result::ok).ok_or(CelEvaluationError::Failed)
    }
}

/// `looping` has the variables of the loops around `node`.
fn rewrite(node: &mut IdedExpr, looping: &[String], patterns: &mut CompiledPatterns) {
    let is_data = |name: &str| name == "args" || looping.iter().any(|variable| variable == name);
    if !looping.is_empty() && root_of(node).is_some_and(is_data) {
        rewrite_indexes(node, looping, patterns);
        return charge(node);
    }
    let mut visit = |child: &mut IdedExpr| rewrite(child, looping, patterns);
    match &mut node.expr {
        Expr::Call(call) => {
            call.target.as_deref_mut().into_iter().chain(&mut call.args).for_each(visit);
            let (operand, cheaper) = match call.func_name.as_str() {
                "size" => (call.target.as_deref_mut().or(call.args.last_mut()), MEASURE),
                IN => (call.args.last_mut(), LOOK_UP),
                _ => (None, SPEND),
            };
            if let Some(IdedExpr { expr: Expr::Call(charged), .. }) = operand
                && charged.func_name == SPEND
            {
                charged.func_name = cheaper.to_owned();
            }
            if call.func_name == "matches" {
                call.args.splice(..0, call.target.take().map(|text| *text));
                call.func_name = MATCHES.to_owned();
                patterns.extend(call.args.last().and_then(compiled));
            }
        }
        Expr::Comprehension(each) => {
            visit(&mut each.iter_range);
            if let Expr::List(list) = &each.iter_range.expr {
                patterns.extend(list.elements.iter().filter_map(compiled));
            }
            charge(&mut each.iter_range);
            let inner = [looping, std::slice::from_ref(&each.iter_var)].concat();
            rewrite(&mut each.loop_step, &inner, patterns);
        }
        // `has` looks at one key, however large the value is.
        Expr::Select(select) if select.test && root_of(&select.operand).is_some() => {
            rewrite_indexes(&mut select.operand, looping, patterns);
        }
        Expr::Select(select) => visit(&mut select.operand),
        Expr::List(list) => list.elements.iter_mut().for_each(visit),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    visit(&mut entry.key);
                    visit(&mut entry.value);
                }
            }
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
    }
}

fn compiled(node: &IdedExpr) -> Option<(String, Option<Regex>)> {
    let Expr::Literal(LiteralValue::String(pattern)) = &node.expr else { return None };
    Some((pattern.inner().to_owned(), Regex::new(pattern.inner()).ok()))
}

/// The `a` of a path such as `a.b[c].d`.
fn root_of(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Ident(name) => Some(name),
        Expr::Select(select) if !select.test => root_of(&select.operand),
        Expr::Call(call) if call.func_name == INDEX => root_of(call.args.first()?),
        _ => None,
    }
}

fn rewrite_indexes(path: &mut IdedExpr, looping: &[String], patterns: &mut CompiledPatterns) {
    match &mut path.expr {
        Expr::Select(select) => rewrite_indexes(&mut select.operand, looping, patterns),
        Expr::Call(call) => {
            if let [indexed, index] = call.args.as_mut_slice() {
                rewrite_indexes(indexed, looping, patterns);
                rewrite(index, looping, patterns);
            }
        }
        _ => {}
    }
}

fn charge(node: &mut IdedExpr) {
    if !matches!(&node.expr, Expr::Call(call) if call.func_name == SPEND) {
        let args = vec![mem::take(node)];
        node.expr = Expr::Call(CallExpr { func_name: SPEND.to_owned(), target: None, args });
    }
}

#[derive(Default)]
struct CelCostCounter {
    spent: AtomicUsize,
    written: Arc<CompiledPatterns>,
    computed: Mutex<CompiledPatterns>,
}

impl CelCostCounter {
    /// Once the budget is spent, not even the price is worked out.
    fn spend(&self, steps: impl FnOnce() -> usize) -> Result<(), ExecutionError> {
        if self.spent.load(Relaxed) <= BUDGET {
            self.spent.fetch_add(steps(), Relaxed);
        }
        let is_within = self.spent.load(Relaxed) <= BUDGET;
        is_within.then_some(()).ok_or_else(ExecutionError::missing_argument_or_target)
    }

    fn pay_for_argument<'a, 'b>(
        &self,
        call: &mut FunctionContext<'a, 'b>,
        is_free: fn(&dyn Val) -> bool,
    ) -> CelResult<'a, 'b> {
        let value = call.args.pop().ok_or_else(ExecutionError::missing_argument_or_target)?;
        self.spend(|| if is_free(&*value) { 1 } else { steps_in(&*value) }).map(|()| value)
    }

    fn matches<'a, 'b>(&self, call: &mut FunctionContext<'a, 'b>) -> CelResult<'a, 'b> {
        let texts: Vec<_> = call.args.iter().map(|it| it.downcast_ref::<CelString>()).collect();
        let [Some(text), Some(pattern)] = texts.as_slice() else {
            return Err(call.error("it takes two strings"));
        };
        let (text, pattern) = (text.inner(), pattern.inner());
        let is_match = |regex: &Option<Regex>| regex.as_ref().map(|regex| regex.is_match(text));
        let found = match self.written.get(pattern) {
            Some(regex) => is_match(regex),
            None => {
                self.spend(|| text.len() * STEPS_PER_BYTE_OF_COMPUTED_MATCH)?;
                let mut computed = self.computed.lock();
                if !computed.contains_key(pattern) {
                    self.spend(|| STEPS_TO_COMPILE + pattern.len() * BYTES_PER_STEP)?;
                    let regex =
                        RegexBuilder::new(pattern).size_limit(COMPUTED_PATTERN_BYTES).build();
                    computed.insert(pattern.to_owned(), regex.ok());
                }
                computed.get(pattern).and_then(is_match)
            }
        };
        let found = found.ok_or_else(|| call.error("the pattern is not valid"))?;
        Ok(CowVal::owned(CelBool::from(found)))
    }
}

fn steps_in(value: &dyn Val) -> usize {
    let text = value.downcast_ref::<CelString>().map(|text| text.inner().len());
    let bytes = text.or(value.downcast_ref::<CelBytes>().map(|bytes| bytes.inner().len()));
    let mut steps = 1 + bytes.unwrap_or(0) / BYTES_PER_STEP;
    if let Some(map) = value.downcast_ref::<CelMap>() {
        steps += map.inner().values().map(|member| steps_in(&**member)).sum::<usize>();
    }
    if let Some(mut items) = value.as_iterable().map(|items| items.iter()) {
        while let Some(item) = items.next() {
            steps += steps_in(item);
        }
    }
    steps
}
