//! The steps of a map, and of a guard's unmap, for one resource or a batch.
//!
//! A hand-over costs the driver about as much for many resources as for one. So each step is done
//! for all members before the next, and the driver is called once.

use super::erased::Mapping;
use super::members::Members;
use crate::driver::Stream;
use crate::error::{Error, Result, log_failure};
use crate::sys;
use crate::util::lock;

/// Hands every member to CUDA, for work on `stream`. After an error, none is lent.
pub(super) fn map(members: &mut dyn Members, stream: &Stream) -> Result<()> {
    let Some(first) = members.first() else {
        return Ok(());
    };
    let gate = first.gate.clone();
    members.until_error(&mut |member| {
        if !member.is_behind(&gate) {
            return Err(Error::invalid(
                "the batch holds resources of different graphics contexts. Map one batch for each",
            ));
        }
        stream.check_context(member.tracked.context(), "resource")
    })?;
    let _current = stream.context().make_current()?;
    stream.refuse_capture("map a resource")?;
    let _admitted = gate.admit()?;
    members.until_error(&mut |member| member.prepare(member.access))?;

    call_driver(members, stream, Step::Map)?;
    call_joint(members, stream, Step::Map)?;
    members.for_each(&mut |member| member.state.handed_to_cuda());
    let lent = members.until_error(&mut |member| {
        member.tracked.uses.order_after_all_uses(stream)?;
        let contents = lock(&member.backing).hand_to_cuda(stream)?;
        member.state.lend(Mapping {
            stream: stream.clone(),
            contents,
        });
        Ok(())
    });
    if lent.is_err() {
        members.for_each(&mut |member| {
            member.state.end_loan();
            lock(&member.backing).cancel();
        });
        log_failure("undo a failed map", hand_back(members, stream));
    }
    lent
}

/// Ends a guard's loan, and undoes [`map`]. A second call does nothing, even if the first failed.
pub(super) fn unmap(members: &mut dyn Members) -> Result<()> {
    // All members were mapped on one stream.
    let mut stream = None;
    members.for_each(&mut |member| {
        if let Some(mapping) = member.state.end_loan() {
            stream = Some(mapping.stream);
        }
    });
    match stream {
        Some(stream) => hand_back(members, &stream),
        None => Ok(()),
    }
}

/// Gives every member back to its graphics API, after all work on its memory. A member for which
/// that fails goes on owing an unmap.
fn hand_back(members: &mut dyn Members, stream: &Stream) -> Result<()> {
    let Some(first) = members.first() else {
        return Ok(());
    };
    let gate = first.gate.clone();
    let _current = stream.context().make_current()?;
    // Ordering against a stream that is being captured would spoil the capture.
    stream.refuse_capture("unmap a resource")?;
    let _admitted = match gate.admit() {
        Ok(admitted) => admitted,
        // Without the graphics context, the driver would leave the resources stuck, neither mapped
        // nor unmapped. So the next call that the gate admits unmaps them.
        Err(refusal) => {
            members.for_each(&mut |member| {
                let late_unmap = member.begin_late_unmap();
                gate.defer(|| late_unmap.run());
            });
            return Err(refusal);
        }
    };
    let ordered =
        members.despite_errors(&mut |member| member.tracked.uses.order_after_all_uses(stream));
    if let Err(Error::Capturing { .. }) = ordered {
        return ordered;
    }

    let begun = members.despite_errors(&mut |member| lock(&member.backing).begin_hand_back(stream));
    let mut unmapped = call_driver(members, stream, Step::Unmap);
    if begun.is_ok() {
        unmapped = unmapped.and(call_joint(members, stream, Step::Unmap));
    } else {
        members.for_each(&mut |member| lock(&member.backing).withhold());
    }
    let handed_back = members.despite_errors(&mut |member| {
        lock(&member.backing).hand_back(stream)?;
        member.state.handed_back();
        Ok(())
    });
    members.for_each(&mut |member| {
        if lock(&member.backing).keeps_its_arrays() {
            member.tracked.trim_descriptors();
        } else {
            member.tracked.drop_descriptors();
        }
    });
    ordered.and(begun).and(unmapped).and(handed_back)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Map,
    Unmap,
}

/// Maps or unmaps, in one driver call, those members that the driver maps.
fn call_driver(members: &mut dyn Members, stream: &Stream, call: Step) -> Result<()> {
    let Some(first) = members.first() else {
        return Ok(());
    };
    let mut handles = std::mem::take(&mut first.batch_handles);
    handles.clear();
    members.for_each(&mut |member| handles.extend(lock(&member.backing).handle_to_map()));
    let function = match call {
        Step::Map => sys::cuGraphicsMapResources,
        Step::Unmap => sys::cuGraphicsUnmapResources,
    };
    let result = match u32::try_from(handles.len()) {
        Ok(0) => Ok(()),
        // SAFETY: the handles are registered and distinct, a `Handle` is laid out as its pointer,
        // and the stream is alive.
        Ok(count) => unsafe { function(count, handles.as_mut_ptr().cast(), stream.as_raw()) },
        Err(_) => Err(Error::TooLarge {
            what: "the number of resources in a batch".into(),
            limit: u32::MAX as usize,
        }),
    };
    if let Some(first) = members.first() {
        first.batch_handles = handles;
    }
    result?;
    members.for_each(&mut |member| lock(&member.backing).set_mapped(call == Step::Map));
    Ok(())
}

/// Maps or unmaps, in one submission, members whose hand-over the crate submits itself.
fn call_joint(members: &mut dyn Members, stream: &Stream, call: Step) -> Result<()> {
    let Some(first) = members.first() else {
        return Ok(());
    };
    let Some(leader) = lock(&first.backing).joint() else {
        return Ok(());
    };
    let mut batch = std::mem::take(&mut first.batch_joints);
    members.for_each(&mut |member| batch.extend(lock(&member.backing).joint()));
    let result = match call {
        Step::Map => leader.hand_all_to_cuda(&batch, stream),
        Step::Unmap => leader.hand_all_back(&batch, stream),
    };
    batch.clear();
    if let Some(first) = members.first() {
        first.batch_joints = batch;
    }
    result
}
