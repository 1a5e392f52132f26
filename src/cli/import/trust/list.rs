//! A write that replaces a whole list, such as `PUT /issues/{id}/labels`.

use toolspec_build::syntax::{Expect, ExpectWord, Expected, Place, Undo, UndoWord};

use super::{Api, Trust, fields, routes, wording};
use crate::import::paging;
use crate::import::schema::Kind;
use crate::import::tool::Draft;

impl<'a> Api<'_, 'a> {
    pub(super) fn list_replacement(&self, write: &Draft<'a>) -> Option<Trust> {
        let base = routes::base(write);
        let [param] = Vec::from_iter(write.in_place(Place::Body))[..] else { return None };
        let (list, sent) = (self.list_at(&base)?, self.types.view(&param.sources));
        let is_whole_list = list.tool.rows.as_deref() == Some(".")
            && list.tool.paging.is_none()
            && !paging::may_be_cut(list, self.types)
            && list.in_place(Place::Query).all(|it| it.is_required());
        // Where items have addresses of their own, the PUT is more likely to edit some of them.
        let edits_in_bulk = self.routes.reads(&routes::item_of(&base)).next().is_some();
        let adds = wording::mentions(write, "add adds append assign remove delete bulk batch");
        if !is_whole_list || edits_in_bulk || adds || sent.kind() != Some(Kind::Array) || param.details.secret {
            return None;
        }
        let (item, row) = (sent.items(), self.row_of(list));
        let is_plain = item.scalar().is_some() && item.scalar() == row.scalar();
        if !is_plain && !fields::is_shown_by(&item, &row.fields()) {
            return None;
        }
        let expect = match param.details.whole {
            true => Expect::Word(ExpectWord::Alike),
            false => Expect::Fields([(".".into(), Expected::Alike { alike: param.argument().into() })].into()),
        };
        let undo = (is_plain || fields::takes_back(&item, &row)).then_some(Undo::Word(UndoWord::Restore));
        Some(Trust { undo, ..Trust::new(self.by_read(write, list, |_| None)?.state, expect) })
    }
}
