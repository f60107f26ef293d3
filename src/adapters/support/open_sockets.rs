//! The open connections. At the limit, the one that has been quiet for longest makes way, so that
//! no number of idle sockets keeps a health probe or a caller out.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// More than the requests that callers may have under way, so that one can always make way.
const MAX_CONNECTIONS: usize = 4096;

#[derive(Default)]
pub struct OpenSockets {
    by_last_request: Mutex<BTreeMap<u64, Arc<OpenSocket>>>,
    counter: AtomicU64,
}

/// Each request has its connection's among its extensions.
pub struct OpenSocket {
    pub address: IpAddr,
    pub evicted: CancellationToken,
    /// It is not evicted while this has a clone, as each admitted request holds.
    pub in_use: Arc<()>,
    last_request: AtomicU64,
}

/// Takes its connection off the list when it is dropped.
pub struct OpenSocketGuard {
    pub peer: Arc<OpenSocket>,
    peers: Arc<OpenSockets>,
}

impl OpenSockets {
    pub fn admit(self: &Arc<Self>, address: IpAddr) -> OpenSocketGuard {
        let mut open = self.by_last_request.lock();
        if open.len() >= MAX_CONNECTIONS
            && let Some((_, idle)) =
                open.extract_if(.., |_, it| Arc::strong_count(&it.in_use) == 1).next()
        {
            idle.evicted.cancel();
        }
        let (number, (evicted, in_use)) = (self.counter.fetch_add(1, Relaxed), Default::default());
        let peer = Arc::new(OpenSocket { address, evicted, in_use, last_request: number.into() });
        open.insert(number, peer.clone());
        OpenSocketGuard { peer, peers: self.clone() }
    }
}

impl OpenSocketGuard {
    pub fn note_request(&self) {
        let (mut open, number) =
            (self.peers.by_last_request.lock(), self.peers.counter.fetch_add(1, Relaxed));
        if let Some(peer) = open.remove(&self.peer.last_request.swap(number, Relaxed)) {
            open.insert(number, peer);
        }
    }
}

impl Drop for OpenSocketGuard {
    fn drop(&mut self) {
        self.peers.by_last_request.lock().remove(&self.peer.last_request.load(Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_quiet_connection_with_no_request_under_way_makes_room() {
        let (peers, address) = (Arc::<OpenSockets>::default(), IpAddr::from([127, 0, 0, 1]));
        let mut all: Vec<_> = (0..MAX_CONNECTIONS).map(|_| peers.admit(address)).collect();
        let _request = all[0].peer.in_use.clone();
        all[1].note_request();
        all.push(peers.admit(address));
        let evicted = (0..all.len()).filter(|at| all[*at].peer.evicted.is_cancelled());
        assert_eq!(evicted.collect::<Vec<_>>(), [2]);
        drop(all);
        assert!(peers.by_last_request.lock().is_empty());
    }
}
