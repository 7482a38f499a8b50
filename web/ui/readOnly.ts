/** True in the build for shared chats, which shows records and can change nothing. */
export const READ_ONLY = import.meta.env.MODE === 'share';
