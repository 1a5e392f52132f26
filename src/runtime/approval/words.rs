//! The fixed words that a person is shown, in each language.

use crate::runtime::api::Language;

pub struct Words {
    pub please_confirm: &'static str,
    pub colon: &'static str,
    pub warning: &'static str,
    pub changes: &'static str,
    pub arguments: &'static str,
    pub target: &'static str,
    pub request: &'static str,
    pub nothing: &'static str,
    pub target_is_deleted: &'static str,
    pub target_is_absent: &'static str,
    pub more_characters: &'static str,

    pub can_undo: &'static str,
    pub can_compensate: &'static str,
    pub cannot_undo: &'static str,
    pub cannot_read_back: &'static str,
    pub undo_must_remove: &'static str,
    pub undo_is_secret: &'static str,
    pub undo_is_off: &'static str,
    pub undo_is_refused: &'static str,
    pub sent_before: &'static str,
    pub never_settled: &'static str,
    pub secrets_aside: &'static str,
    pub target_in_doubt: &'static str,
    pub was_dismissed: &'static str,
    pub asked_again: &'static str,
    pub other_server: &'static str,

    pub grant_heading: &'static str,
    pub grant_reason: &'static str,
    pub grant_preview: &'static str,
    pub grant_risk: &'static str,
    pub grant_counts: &'static str,
    pub grant_server: &'static str,
    pub grant_terms: &'static str,
    pub grant_terms_of_key: &'static str,

    pub confirm: &'static str,
    pub reads_only: &'static str,
    pub pick_reason: &'static str,
    pub reason: &'static str,
    pub approve_prompt: &'static str,
    pub how_to_decline: &'static str,
    pub reasons: [&'static str; 4],
}

impl Language {
    pub fn words(self) -> &'static Words {
        match self {
            Self::English => &ENGLISH,
            Self::Chinese => &CHINESE,
        }
    }
}

/// Puts each value in place of the next `{}`. A value's own braces stay text.
pub fn fill(pattern: &str, values: &[&str]) -> String {
    pattern.split("{}").zip(values.iter().copied().chain(std::iter::repeat(""))).flat_map(<[&str; 2]>::from).collect()
}

const ENGLISH: Words = Words {
    please_confirm: "Please confirm",
    colon: ": ",
    warning: "⚠️ Warning",
    changes: "Will change",
    arguments: "Arguments",
    target: "Target now",
    request: "The model says",
    nothing: "(none)",
    target_is_deleted: "The target will be deleted.",
    target_is_absent: "The target does not exist yet.",
    more_characters: "… ({} more characters)",

    can_undo: "This can be undone.",
    can_compensate: "An opposite action can cancel this, but it leaves a trace.",
    cannot_undo: "This cannot be undone.",
    cannot_read_back: "The result cannot be checked: {}",
    undo_must_remove: "This cannot be undone: {} has no value now, and the tool cannot remove one.",
    undo_is_secret: "This cannot be undone: the old value is secret.",
    undo_is_off: "This cannot be undone here: {} is not available.",
    undo_is_refused: "This cannot be undone, since the undo would be refused: {}",
    sent_before: "The same call was sent at {} and ended as {}.",
    never_settled: "The same call was sent at {}, and whether it took effect is unknown.",
    secrets_aside: " Its secret arguments may have differed.",
    target_in_doubt: "An earlier {} on this target, sent at {}, has an unknown outcome and may still take effect.",
    was_dismissed: "This was declined in the agent's client, perhaps by a person.",
    asked_again: "Something has changed since the last yes, so this is asked again.",
    other_server: "Another MCP server runs this. Its result cannot be checked, and it may not be possible to undo.",

    grant_heading: "Let the agent use {}: {}",
    grant_reason: "Why",
    grant_preview: "First call",
    grant_risk: "Risk",
    grant_counts: "It holds {} read and {} write tools.",
    grant_server: "It is another MCP server, which will be started.",
    grant_terms: "The grant ends with this conversation or after 8 hours. Writes that need a yes still ask.",
    grant_terms_of_key: "The grant is for all who use this key, for 8 hours. Writes that need a yes still ask.",

    confirm: "Yes, go ahead",
    reads_only: "Reads only",
    pick_reason: "If not, why",
    reason: "Or a reason in your own words",
    approve_prompt: "Go ahead?",
    how_to_decline: "To decline with a reason, type it, or pick one: {}.",
    reasons: ["Wrong target", "Wrong values", "Not needed", "Not now"],
};

const CHINESE: Words = Words {
    please_confirm: "请确认",
    colon: "：",
    warning: "⚠️ 警告",
    changes: "将要改变",
    arguments: "参数",
    target: "当前状态",
    request: "模型的说明",
    nothing: "（无）",
    target_is_deleted: "目标将被删除。",
    target_is_absent: "目标尚不存在。",
    more_characters: "…（还有 {} 个字符）",

    can_undo: "此操作可以撤销。",
    can_compensate: "此操作可用相反的操作抵消，但会留下记录。",
    cannot_undo: "此操作无法撤销。",
    cannot_read_back: "结果无法核对：{}",
    undo_must_remove: "此操作无法撤销：{} 现在没有值，而工具不能清除它。",
    undo_is_secret: "此操作无法撤销：原值是机密。",
    undo_is_off: "此操作在这里无法撤销：{} 不可用。",
    undo_is_refused: "此操作无法撤销，因为撤销会被拒绝：{}",
    sent_before: "相同的调用曾在 {} 发出，结果为 {}。",
    never_settled: "相同的调用曾在 {} 发出，是否生效至今不明。",
    secrets_aside: "当时的机密参数可能与此次不同。",
    target_in_doubt: "此前对同一目标的 {}（{} 发出）结果不明，仍可能生效。",
    was_dismissed: "此请求已在助手的客户端里被拒绝，可能是有人点了拒绝。",
    asked_again: "上次同意之后情况有变，因此再次询问。",
    other_server: "此操作由另一个 MCP 服务执行，结果无法核对，也可能无法撤销。",

    grant_heading: "允许助手使用 {}：{}",
    grant_reason: "理由",
    grant_preview: "首个调用",
    grant_risk: "风险",
    grant_counts: "其中有 {} 个读工具、{} 个写工具。",
    grant_server: "这是另一个 MCP 服务，同意后将被启动。",
    grant_terms: "授权在本次对话结束或 8 小时后失效。需要确认的写操作仍会逐次询问。",
    grant_terms_of_key: "授权对使用此密钥的所有对话有效，8 小时后失效。需要确认的写操作仍会逐次询问。",

    confirm: "同意执行",
    reads_only: "只允许读",
    pick_reason: "不同意的原因",
    reason: "或自行填写原因",
    approve_prompt: "是否同意？",
    how_to_decline: "如不同意，可直接输入原因，或选一项：{}。",
    reasons: ["对象不对", "数值不对", "不需要", "暂不处理"],
};
