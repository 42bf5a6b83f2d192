//! Tests of two turns that face each other, with flags in place of the GPU's semaphores.

use super::Turn;
use crate::error::{Error, Result};
use crate::graphics::Transport;
use crate::ring::exchange::{Port, Role, Ticket};

fn ports(slots: usize) -> (Port, Port) {
    let producer = Port::new(Role::Producer, slots, Transport::Shared, false);
    let consumer = producer.opposite();
    (producer, consumer)
}

fn succeed(_: Ticket) -> Result<()> {
    Ok(())
}

fn fail(_: Ticket) -> Result<()> {
    Err(Error::invalid("the submission failed"))
}

fn never(_: Ticket) -> Result<()> {
    panic!("this step must not reach the GPU")
}

/// A turn in which the next slot of `port` is lent, and that slot's ticket.
fn lent(port: &Port) -> (Turn, Ticket) {
    let mut turn = Turn::Idle;
    let ticket = turn.claim(port).unwrap().unwrap();
    turn.wait_for_other_end(succeed).unwrap();
    turn.lend();
    (turn, ticket)
}

fn take_a_whole_turn(port: &Port) -> Ticket {
    let (mut turn, ticket) = lent(port);
    turn.finish_unless_panicking(port.role);
    turn.pass_on(port, succeed).unwrap();
    assert_eq!(turn, Turn::Idle);
    ticket
}

#[test]
fn slots_go_round_in_order_and_frames_are_numbered() {
    let (producer, consumer) = ports(2);
    for frame in 0..5 {
        let written = take_a_whole_turn(&producer);
        let read = take_a_whole_turn(&consumer);
        assert_eq!([written.frame, read.frame], [frame; 2]);
        assert_eq!([written.slot, read.slot], [frame as usize % 2; 2]);
        assert_eq!(written.is_signalled, frame >= 2);
        assert!(read.is_signalled);
    }
}

#[test]
fn a_ticket_stays_until_its_signal_has_been_submitted() {
    let (producer, consumer) = ports(1);
    let (mut turn, _) = lent(&producer);
    turn.pass_on(&producer, never).unwrap();
    turn.finish();
    assert!(turn.pass_on(&producer, fail).is_err());
    assert_eq!(consumer.tickets_waiting(), 0);
    turn.pass_on(&producer, succeed).unwrap();
    turn.pass_on(&producer, never).unwrap();
    assert_eq!(consumer.tickets_waiting(), 1);
}

#[test]
fn a_wait_that_failed_is_repeated_for_the_same_slot() {
    let (producer, _consumer) = ports(2);
    let mut turn = Turn::Idle;
    let ticket = turn.claim(&producer).unwrap().unwrap();
    assert!(turn.wait_for_other_end(fail).is_err());
    turn.lend();
    assert_eq!(turn, Turn::Claimed(ticket));
    assert_eq!(turn.claim(&producer).unwrap(), Some(ticket));
}

#[test]
fn an_interrupted_producer_publishes_nothing_and_does_not_wait_again() {
    let (producer, consumer) = ports(2);
    let (mut turn, ticket) = lent(&producer);
    turn.interrupt(Role::Producer);
    turn.pass_on(&producer, never).unwrap();
    assert_eq!(consumer.tickets_waiting(), 0);
    assert_eq!(turn.claim(&producer).unwrap(), Some(ticket));
    turn.wait_for_other_end(never).unwrap();
}

#[test]
fn a_panic_withdraws_a_producers_frame_and_frees_a_consumers() {
    struct Guard<'a>(&'a mut Turn, Role);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.0.finish_unless_panicking(self.1);
        }
    }
    let (_, ticket) = lent(&ports(1).0);
    for (role, expected) in [
        (Role::Producer, Turn::Ready(ticket)),
        (Role::Consumer, Turn::Done(ticket)),
    ] {
        let mut turn = Turn::Lent(ticket);
        crate::util::contain_panic(|| {
            let _guard = Guard(&mut turn, role);
            panic!("the user's code fails");
        });
        assert_eq!(turn, expected);
    }
}

#[test]
fn a_kept_frame_outlasts_its_loan_until_it_is_given_up() {
    let (producer, consumer) = ports(1);
    take_a_whole_turn(&producer);
    let mut turn = Turn::Idle;
    let ticket = turn.claim(&consumer).unwrap().unwrap();
    turn.wait_for_other_end(succeed).unwrap();
    turn.keep();
    turn.finish_unless_panicking(Role::Consumer);
    turn.interrupt(Role::Consumer);
    assert_eq!(turn, Turn::Kept(ticket));
    turn.give_up();
    turn.pass_on(&consumer, succeed).unwrap();
    assert_eq!(producer.tickets_waiting(), 1);
}

#[test]
fn a_consumer_drains_a_closed_ring_and_a_producer_stops_at_once() {
    let (producer, consumer) = ports(2);
    take_a_whole_turn(&producer);
    producer.close();
    assert!(matches!(
        Turn::Idle.claim(&producer),
        Err(Error::RingClosed)
    ));
    take_a_whole_turn(&consumer);
    assert!(matches!(
        Turn::Idle.claim(&consumer),
        Err(Error::RingClosed)
    ));
}

/// Whatever the ends do, and whichever submissions fail, a binary semaphore is used correctly.
#[test]
fn random_steps_pair_each_wait_with_one_earlier_signal_and_lose_no_ticket() {
    const SLOTS: usize = 3;
    let mut random = fastrand::Rng::with_seed(11);
    let ports = <[Port; 2]>::from(ports(SLOTS));
    let mut turns = [Turn::Idle; 2];
    // For each end and slot, whether the other end has signalled and this one has not yet waited.
    let mut pending = [[false; SLOTS]; 2];
    let mut hand_overs = 0;
    for _ in 0..20_000 {
        let end = random.usize(..2);
        let port = &ports[end];
        let turn = &mut turns[end];
        let fails = random.usize(..4) == 0;
        let wait = |ticket: Ticket| {
            let was_signalled = std::mem::take(&mut pending[end][ticket.slot]);
            assert_eq!(was_signalled, ticket.is_signalled);
            Ok(())
        };
        match random.usize(..9) {
            0 => _ = turn.claim(port).unwrap(),
            1 if fails => _ = turn.wait_for_other_end(fail),
            1 => turn.wait_for_other_end(wait).unwrap(),
            2 => turn.lend(),
            3 => turn.keep(),
            4 => turn.finish(),
            5 => turn.withdraw(),
            6 => turn.interrupt(port.role),
            7 => turn.give_up(),
            _ if fails => _ = turn.pass_on(port, fail),
            _ => {
                let signal = |ticket: Ticket| {
                    assert!(!pending[0][ticket.slot] && !pending[1][ticket.slot]);
                    pending[1 - end][ticket.slot] = true;
                    hand_overs += 1;
                    Ok(())
                };
                turn.pass_on(port, signal).unwrap();
            }
        }
        let in_hand = turns.iter().filter(|turn| **turn != Turn::Idle).count();
        let in_inboxes: usize = ports.iter().map(Port::tickets_waiting).sum();
        assert_eq!(in_hand + in_inboxes, SLOTS);
    }
    assert!(hand_overs > 100, "only {hand_overs} hand-overs");
}
