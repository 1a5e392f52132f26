//! A write that answers with its record, though the document does not say what it changes there.

use toolspec_build::syntax::{Absent, Expect, ExpectWord};
use toolspec_model::text::is_among;

use super::{Api, Trust, routes, wording};
use crate::import::names::words;
use crate::import::tool::Draft;

/// These answer with a new record.
const MAKES_ANOTHER: &str = "create creates new clone clones copy duplicate duplicates fork retry rerun";
/// These leave the record as it is.
const CHANGES_NOTHING: &str = "get list read search query find count validate preview test check export download \
    ping notify resend";

impl<'a> Api<'_, 'a> {
    pub(super) fn by_reply(&self, write: &Draft<'a>) -> Option<Trust> {
        let (base, method) = (routes::base(write), write.operation.method);
        let (above, last) = routes::parent(&base);
        let says = |list| words(last).iter().any(|word| is_among(word, list)) || wording::begins_with(write, list);
        let is_marked = wording::mentions(write, "mark marks");
        if !is_among(method, "post put patch delete")
            || write.operation.declares("201") && !write.operation.declares("200")
            || says(MAKES_ANOTHER)
            || says(CHANGES_NOTHING) && !is_marked
        {
            return None;
        }
        let place = match self.routes.reads(&base).next() {
            Some(_) if method != "post" || routes::is_item(&base) || wording::says_change(write) => &base,
            Some(_) => return None,
            None => {
                Some(above.trim_end_matches("/actions")).filter(|it| routes::is_item(it) && !routes::is_item(&base))?
            }
        };
        let names =
            |draft: &Draft<'a>| [self.types.view(&draft.reply).properties(), self.record_in(draft).properties()];
        let answered = names(write);
        let is_alike = |read: &&Draft<'a>| {
            let mut pairs = answered.iter().zip(names(read));
            pairs.all(|(this, that)| this.len() == that.len() && this.keys().all(|name| that.contains_key(name)))
        };
        let mut reads = self.record_reads(place).filter(|read| answered[1].len() > 1 && is_alike(read));
        let mut state = reads.find_map(|read| self.by_read(write, read, |_| None))?.state;
        // It may be what makes the record, or brings it back.
        state.absent = Some(Absent::Ok);
        Some(Trust::new(state, Expect::Word(ExpectWord::Replied)))
    }
}
