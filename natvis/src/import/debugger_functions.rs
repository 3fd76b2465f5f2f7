//! The functions that Visual Studio's debugger provides itself.

use super::text::place;
use super::{ImportResult, check_size, fail};
use crate::build::{bare_name, rewrite};
use rookscope_schema::{Expr, ExprKind, parse_expression};

/// Other names of the layout language's built-in functions. Case does not matter.
const SYNONYMS: [(&str, &str); 7] = [
    ("__findNonNull", "__findNonNull"),
    ("_stricmp", "stricmp"),
    ("_strcmpi", "stricmp"),
    ("_wcsicmp", "wcsicmp"),
    ("_wcscmpi", "wcsicmp"),
    ("_strnicmp", "strnicmp"),
    ("_wcsnicmp", "wcsnicmp"),
];

/// What the functions on an `HSTRING` stand for. It is null, or points at 32 bits of flags, a 32-bit
/// length, 64 unused bits and a pointer to the characters.
const HSTRING_FUNCTIONS: [(&str, &str); 2] = [
    ("WindowsGetStringLen", "string ? ((const uint32_t*)string)[1] : 0u"),
    ("WindowsGetStringRawBuffer", "string ? *(const char16_t**)((const char*)string + 16) : u\"\""),
];

/// These, and the names that start with them, need a thread or private data of Windows, write to
/// an argument, or have arguments that Microsoft does not document.
const UNSUPPORTED: [&str; 16] = [
    "CoDecodeProxy",
    "ConcurrencyArrayView_OperatorBracket_",
    "ConcurrencyArray_OperatorBracket_",
    "DecodeHString",
    "DecodePointer",
    "DecodeWinRTRestrictedException",
    "DynamicCast",
    "DynamicMemberLookup",
    "GetEnvBlockLength",
    "GetLastError",
    "RoInspectCapturedStackBackTrace",
    "Std_UnorderedMap_Int_OperatorBracket_idx",
    "Stdext_HashMap_Int_OperatorBracket_idx",
    "TlsGetValue",
    "TreeTraverse_",
    "WindowsCompareStringOrdinal",
];

/// Rewrites the calls of such functions in the layout language, but for those that the file
/// `declares` itself.
pub(super) fn translate(e: &mut Expr, declares: &impl Fn(&str) -> bool) -> ImportResult<()> {
    e.parts_mut().0.into_iter().try_for_each(|part| translate(part, declares))?;
    let ExprKind::Call { name, arguments } = &mut e.kind else { return Ok(()) };
    if declares(name) {
        return Ok(());
    }
    if UNSUPPORTED.iter().any(|known| name.starts_with(known)) {
        return fail(&e.span, format!("only Visual Studio's debugger can run `{name}`"));
    }
    if let Some((_, ours)) = SYNONYMS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known)) {
        *name = (*ours).into();
    } else if let Some((_, text)) = HSTRING_FUNCTIONS.iter().find(|(known, _)| name == known)
        && let (Some(string), Ok(mut body)) = (arguments.first(), parse_expression(text))
    {
        place(&mut body, &e.span);
        *e = rewrite(&body, &mut |e| (bare_name(e) == Some("string")).then(|| string.clone()));
        check_size(e)?;
    }
    Ok(())
}
