//! Loads a look-up into the scope: one read, one read for each item of a list, or the history.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use serde_json::Value;

use super::MAX_CONCURRENT;
use super::{Facts, Gap, take_rows};
use crate::contract::Read;
use crate::contract::expression::{Fault, Source};
use crate::value::canonical::canonical;
use crate::value::json::Object;
use crate::value::known::Reading;

const MAX_ITEMS: usize = 2000;

impl Facts<'_> {
    /// Boxed, because a look-up's arguments may need another look-up.
    pub fn load(&mut self, source: Source) -> BoxFuture<'_, Result<(), Gap>> {
        Box::pin(async move {
            let Source::Lookup(name) = source else { return Err(Fault::Needs(source).into()) };
            let value = match self.tool.lookups.iter().find(|(known, _)| *known == name) {
                Some((_, read)) => self.look_up(name, read).await?,
                None => self.recent_writes(name).await?,
            };
            self.scope.set(source, value);
            Ok(())
        })
    }

    async fn look_up(&mut self, name: &'static str, read: &Read) -> Result<Value, Gap> {
        let in_lookup = |gap: Gap| Gap::InLookup(name, gap.into());
        let Some(each) = read.each else {
            let address = self.entries(read.args).await?;
            let reading = self.fetch(read, address.clone()).await;
            let reading = self.foresee(read, &address, reading).0.map_err(in_lookup)?;
            self.note(name, read, &reading.raw);
            return Ok(Arc::unwrap_or_clone(reading.known));
        };
        let items = self.evaluate(each).await?;
        if items.len() > MAX_ITEMS {
            return Err(Gap::Unevaluable(format!("{name} has {} items, and the limit is {MAX_ITEMS}", items.len())));
        }
        let (mut addresses, mut positions) = (IndexMap::new(), Vec::new());
        for item in &items {
            let address = self.address_for(item, read).await?;
            positions.push(addresses.insert_full(canonical(&address.clone().into()), address).0);
        }
        let replies = self.fetch_all(read, addresses.into_values().collect()).await.map_err(in_lookup)?;
        let mut found = Vec::new();
        for (item, position) in items.into_iter().zip(positions) {
            let reading = self.row_for(item, read, &replies[position]).await.map_err(in_lookup)?;
            self.note(name, read, &reading.raw);
            found.push(Arc::unwrap_or_clone(reading.known));
        }
        Ok(found.into())
    }

    /// This may run in the middle of another look-up's item, which is put back afterwards.
    async fn address_for(&mut self, item: &Value, read: &Read) -> Result<Object, Gap> {
        let outer = self.scope.take(Source::Item);
        self.scope.set(Source::Item, item.clone());
        let address = self.entries(read.args).await;
        self.restore_item(outer);
        address
    }

    /// The replies in the order of their addresses, each with all its pages.
    async fn fetch_all(&self, read: &Read, addresses: Vec<Object>) -> Result<Vec<Reading>, Gap> {
        let fetch = async |address: Object| {
            let fetched = self.fetch_whole(read, address.clone()).await;
            let size = fetched.as_ref().map_or(0, |(_, size)| *size);
            let whole = Read { find: None, ..*read };
            Ok((self.foresee(&whole, &address, fetched.map(|(reading, _)| reading)).0?, size))
        };
        let reads: Vec<_> = addresses.into_iter().map(fetch).collect();
        let mut bytes = 0;
        let within_limit = |(reading, size): (Reading, usize)| {
            bytes += size;
            std::future::ready(self.within_reply_limit(bytes).map(|()| reading))
        };
        stream::iter(reads).buffered(MAX_CONCURRENT).and_then(within_limit).try_collect().await
    }

    /// What `find` picks from the reply for this item. Without `find` that is the whole reply.
    async fn row_for(&mut self, item: Value, read: &Read, reply: &Reading) -> Result<Reading, Gap> {
        let Some(find) = read.find.filter(|_| !reply.raw.is_null()) else { return Ok(reply.clone()) };
        let outer = self.scope.take(Source::Item);
        self.scope.set(Source::Item, item);
        let rows = take_rows(&mut Value::clone(&reply.raw), read.tool.rows.unwrap_or_default());
        let mut found = Err(Gap::Missing);
        // Which of the pages had bad bytes is no longer known, so a replacement character counts as one on any.
        let mut masks = self.masks();
        masks.has_bad_bytes = true;
        let picked = self.pick(read, find, rows, masks, &mut found).await;
        self.restore_item(outer);
        super::or_absent(read, picked.and(found))
    }

    fn restore_item(&mut self, outer: Option<Value>) {
        match outer {
            Some(item) => self.scope.set(Source::Item, item),
            None => _ = self.scope.take(Source::Item),
        }
    }

    fn note(&mut self, name: &'static str, read: &Read, record: &Arc<Value>) {
        self.shown(read, record);
        self.looked_up.push((name, record.clone()));
    }

    async fn recent_writes(&self, name: &'static str) -> Result<Value, Gap> {
        let history = self.tool.histories.iter().find(|history| history.name == name);
        let (Some(history), Some(reader), Some(now)) = (history, self.history, self.scope.now) else {
            return Err(Fault::Needs(Source::Lookup(name)).into());
        };
        let in_lookup = |gap: Gap| Gap::InLookup(name, gap.into());
        let Some(forecast) = self.forecast else {
            reader.take_turn(self.tool).await.map_err(in_lookup)?;
            return Ok(reader.read(history, now).await.map_err(in_lookup)?.into());
        };
        // A plan takes no turn: each step reads the history again before it is sent.
        let mut writes = reader.read(history, now).await.map_err(in_lookup)?;
        writes.extend(forecast.writes_in(history));
        Ok(writes.into())
    }
}
