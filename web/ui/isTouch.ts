/** On a touch screen, focusing a text box raises the keyboard, and Enter means a new line. */
export const isTouch = (): boolean => matchMedia('(pointer: coarse)').matches;
